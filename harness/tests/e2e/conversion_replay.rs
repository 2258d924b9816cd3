//! Each witness of a conversion's fault, tried on a real API server that calls the real webhook.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use test_apiserver::{Answer, ApiServer, CRDS};

use crate::{
    conversion::{corpus, of_conversions},
    project::{Project, Run},
};

/// Prints its port, and hands each request to the program that it is given.
const TLS_FRONT: &str = "
import http.server, ssl, subprocess, sys
class Front(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = self.rfile.read(int(self.headers['Content-Length']))
        answer = subprocess.run(sys.argv[1], input=review, capture_output=True).stdout
        self.send_response(200 if answer else 500)
        for header in ('Content-Type', 'application/json'), ('Content-Length', len(answer)):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer)
context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
context.load_cert_chain('webhook.crt', 'webhook.key')
with http.server.ThreadingHTTPServer(('127.0.0.1', 0), Front) as front:
    front.socket = context.wrap_socket(front.socket, server_side=True)
    print(front.server_port, flush=True)
    front.serve_forever()
";

struct Webhook {
    process: Child,
    /// The `spec.conversion` that names it.
    conversion: Value,
}

impl Webhook {
    fn serve(project: &Project) -> Self {
        let certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
            -keyout webhook.key -out webhook.crt";
        Run::of(&mut project.command("openssl", certificate)).passes();
        let mut python = project.command("python3", "-c");
        python.arg(TLS_FRONT).arg(project.target_folder().join("debug/webhook"));
        let mut process = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = json!({ "url": format!("https://127.0.0.1:{port}"), "caBundle": STANDARD.encode(project.read("webhook.crt")) });
        let conversion = json!({ "strategy": "Webhook", "webhook": { "conversionReviewVersions": ["v1"], "clientConfig": client } });
        Self { process, conversion }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn widgets(api_version: &str) -> String {
    format!("/apis/{api_version}/namespaces/default/widgets")
}

/// The object's own `apiVersion`, and the other one of its CRD.
fn versions_of(object: &Value) -> [String; 2] {
    let own = object["apiVersion"].as_str().unwrap();
    let other =
        if own.ends_with("/v1") { own.replace("/v1", "/v2") } else { own.replace("/v2", "/v1") };
    [own.to_owned(), other]
}

/// Creates the object, writes it back unchanged through the other version, and reads it again.
fn trip(server: &ApiServer, object: &Value, name: &str) -> Answer {
    let [own, other] = versions_of(object).map(|version| widgets(&version));
    let mut object = object.clone();
    object["metadata"]["name"] = name.into();
    let mut created = server.send("POST", &own, &object)?;
    let part = if object["status"].is_null() { "" } else { "/status" };
    if !part.is_empty() {
        created["status"] = object["status"].clone();
        server.send("PUT", &format!("{own}/{name}/status"), &created)?;
    }
    let shown = server.get(&format!("{other}/{name}"))?;
    server.send("PUT", &format!("{other}/{name}{part}"), &shown)?;
    server.get(&format!("{own}/{name}"))
}

/// As a user does who moves a manifest to the other version, and back.
fn apply_through_both(server: &ApiServer, object: &Value) -> Answer {
    let [own, other] = versions_of(object);
    let apply = |version: &str, spec: &Value| {
        let manifest = json!({ "apiVersion": version, "kind": "Widget", "metadata": { "name": "applied" }, "spec": spec });
        server.apply(&format!("{}/applied", widgets(version)), &manifest)
    };
    apply(&own, &object["spec"])?;
    apply(&other, &server.get(&format!("{}/applied", widgets(&other))).unwrap()["spec"])?;
    apply(&own, &object["spec"])
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, openssl and python3"]
fn the_server_does_to_each_witness_what_the_finding_says() {
    let project = corpus("conversion-replay");
    let findings = of_conversions(&project.json("round-trip").fails());
    project.cargo("build --bins").passes();
    let crds: Vec<Value> =
        serde_json::from_str(&project.cargo("run --bin crds").passes().stdout).unwrap();
    let (server, webhook) = (ApiServer::start(), Webhook::serve(&project));
    for mut crd in crds.clone() {
        crd["spec"]["conversion"] = webhook.conversion.clone();
        server.send("POST", CRDS, &crd).unwrap();
    }
    let cases: Value = serde_json::from_str(&project.read("expected.json")).unwrap();
    for case in cases.as_object().unwrap().values() {
        for version in versions_of(&case["object"]) {
            server.wait_until("the CRD is served", || server.get(&widgets(&version)).is_ok());
        }
    }

    assert!(findings.len() >= 9);
    for (number, finding) in findings.iter().enumerate() {
        let replay = || trip(&server, &finding["witness"], &format!("witness-{number}"));
        match finding["rule"].as_str().unwrap() {
            "conversion-loses-value" => {
                let back = replay().unwrap();
                let field = format!("/{}", finding["path"].as_str().unwrap().replace('.', "/"));
                assert_ne!(back.pointer(&field), finding["witness"].pointer(&field), "{finding:#}");
                for part in ["spec", "status"] {
                    assert_eq!(back[part], finding["witness_back"][part], "{finding:#}");
                }
            }
            "conversion-fails" => {
                let refusal = replay().unwrap_err();
                assert!(refusal.contains("conversion webhook"), "{refusal}");
            }
            "conversion-fails-on-apply" => {
                let whole = &cases[finding["crd"].as_str().unwrap()]["object"];
                let refusal = apply_through_both(&server, whole).unwrap_err();
                assert!(refusal.contains("conversion webhook"), "{refusal}");
            }
            other => panic!("no replay for {other}"),
        }
    }
    for case in cases.as_object().unwrap().values().filter(|case| case["verdict"] == "healthy") {
        assert_eq!(
            trip(&server, &case["object"], "healthy").unwrap()["spec"],
            case["object"]["spec"]
        );
        apply_through_both(&server, &case["object"]).unwrap();
    }
}
