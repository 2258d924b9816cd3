//! A throw-away kube-apiserver and etcd on loopback, for tests.
//! It never reads the ambient kubeconfig.
//!
//! The programs come from the folder that `KUBEBUILDER_ASSETS` names.

use std::{
    env, fs,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command},
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Where the server keeps its CRDs.
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A running server. Dropping it ends its processes.
pub struct ApiServer {
    processes: Vec<Child>,
    state: TempDir,
    /// Of `kubectl proxy`, which spares the tests a TLS library.
    url: String,
    agent: ureq::Agent,
}

/// The body of a 2xx answer, or the message of any other.
pub type Answer = Result<Value, String>;

impl ApiServer {
    /// Returns once the server is ready.
    pub fn start() -> Self {
        let [etcd, peer, api, proxy] = [(); 4].map(|()| free_port());
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        let mut server = Self {
            processes: Vec::new(),
            state: TempDir::new().unwrap(),
            url: format!("http://127.0.0.1:{proxy}"),
            agent: ureq::Agent::config_builder()
                .http_status_as_error(false)
                .proxy(None)
                .build()
                .into(),
        };
        server.write_credentials(api);
        server.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} \
                 --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        );
        // The server insists on a key for service accounts. The one that it makes for TLS will do.
        server.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api} \
                 --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens.csv \
                 --service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key \
                 --service-account-issuer=https://localhost --service-cluster-ip-range=127.1.0.0/24"
            ),
        );
        server.wait_until("the certificate is written", || {
            server.state.path().join("apiserver.key").exists()
        });
        server.spawn(
            "kubectl",
            &format!("proxy --kubeconfig=kubeconfig --address=127.0.0.1 --port={proxy}"),
        );
        server.wait_until("it is ready", || {
            server.get("/readyz").and(server.get("/api/v1/namespaces/default")).is_ok()
        });
        server
    }

    /// Makes this server the only one that the command, or a `kubectl` that it starts, can reach.
    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([assets()].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let state = self.state.path();
        command
            .env("PATH", path)
            .env("KUBECONFIG", state.join("kubeconfig"))
            .env("KUBECACHEDIR", state.join("cache"))
    }

    /// Reads what is at `path`.
    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &Value::Null)
    }

    /// A `PATCH` is a JSON merge patch.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Answer {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.request(method, path, content_type, body)
    }

    /// Server-side apply.
    pub fn apply(&self, path: &str, body: &Value) -> Answer {
        self.request(
            "PATCH",
            &format!("{path}?fieldManager=test&force=true"),
            "application/apply-patch+yaml",
            body,
        )
    }

    fn request(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Answer {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Content-Type", content_type)
            .body(if body.is_null() { String::new() } else { body.to_string() });
        let mut response = self.agent.run(request.unwrap()).map_err(|error| error.to_string())?;
        let text = response.body_mut().read_to_string().map_err(|error| error.to_string())?;
        let body = serde_json::from_str(&text).unwrap_or(Value::Null);
        match response.status().is_success() {
            true => Ok(body),
            false => Err(body["message"].as_str().unwrap_or(&text).to_owned()),
        }
    }

    /// Panics with the end of the server's log if it takes too long.
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(180);
        while !holds() {
            if Instant::now() > deadline {
                let log = fs::read_to_string(self.state.path().join("kube-apiserver.log"))
                    .unwrap_or_default();
                panic!(
                    "gave up waiting until {what}: {:#?}",
                    log.lines().rev().take(10).collect::<Vec<_>>()
                );
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn write_credentials(&self, port: u16) {
        let (state, token) = (self.state.path(), fastrand::u128(..).to_string());
        let cluster = json!({ "server": format!("https://127.0.0.1:{port}"), "certificate-authority": "apiserver.crt" });
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "fixture",
            "clusters": [{ "name": "fixture", "cluster": cluster }],
            "users": [{ "name": "fixture", "user": { "token": token } }],
            "contexts": [{ "name": "fixture", "context": { "cluster": "fixture", "user": "fixture" } }],
        });
        fs::write(state.join("tokens.csv"), format!("{token},admin,1,system:masters\n")).unwrap();
        fs::write(state.join("kubeconfig"), kubeconfig.to_string()).unwrap();
    }

    fn spawn(&mut self, program: &str, arguments: &str) {
        let log = fs::File::create(self.state.path().join(format!("{program}.log"))).unwrap();
        let mut command = Command::new(assets().join(program));
        command.args(arguments.split(' ')).env_clear().current_dir(self.state.path());
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        self.processes.push(
            process.unwrap_or_else(|error| panic!("KUBEBUILDER_ASSETS has no {program}: {error}")),
        );
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        for process in &mut self.processes {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

fn assets() -> PathBuf {
    env::var_os("KUBEBUILDER_ASSETS")
        .expect("KUBEBUILDER_ASSETS names a folder with kube-apiserver, etcd and kubectl")
        .into()
}

/// From below the range that the system gives to outgoing connections, one of which could take it
/// before we listen.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 10_000 + (std::process::id() % 200 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) as u16;
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
