//! Reads CRDs and objects from a cluster, through the user's `kubectl`.
//! Nothing else in the tool contacts one.

use std::{path::Path, process::Command};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use semver::Version;
use serde_json::Value;

use super::process;
use crate::{
    codec::yaml,
    diagnostic::{Error, Result},
    model::{
        crd::{Crd, Scope, text_of},
        formats,
    },
};

const PAGE_SIZE: usize = 500;
const NEXT_STEP: &str = "check that `kubectl get crd` works with this context, then run again";

pub enum Installed {
    Found(Box<Crd>),
    Absent,
    /// The user may not read CRDs, which are cluster-scoped.
    Forbidden(Error),
}

pub struct Cluster {
    /// Fixed at the start, so that every page comes from the same cluster.
    context: Option<String>,
    namespace: Option<String>,
    /// What we must put before a path that we give to `--raw`.
    raw_prefix: String,
    /// The context and its server, for the user to read.
    pub description: String,
}

impl Cluster {
    pub fn connect(context: Option<&str>, namespace: Option<&str>) -> Result<Self> {
        if let Some(namespace) = namespace.filter(|namespace| !formats::is_dns_label(namespace)) {
            return Err(Error::new(
                format!("`{namespace}` cannot be the name of a namespace"),
                "correct `--namespace`",
            ));
        }
        let mut cluster = Self {
            context: context.map(str::to_owned),
            namespace: namespace.map(str::to_owned),
            raw_prefix: String::new(),
            description: String::new(),
        };
        let scope = namespace.map_or("all namespaces".to_owned(), |namespace| {
            format!("the namespace `{namespace}`")
        });
        let mut view = cluster.kubectl(&["config", "view", "--minify", "--output=json"]);
        let output = process::finish(&mut view)?;
        if output.status.success() {
            let config = json(&output.stdout)?;
            let (name, server) = (
                text_of(&config["contexts"][0]["name"]),
                text_of(&config["clusters"][0]["cluster"]["server"]),
            );
            cluster.description = format!("the context `{name}` ({server}), {scope}");
            cluster.context = cluster.context.or(Some(name).filter(|name| !name.is_empty()));
            cluster.raw_prefix = cluster.raw_prefix_for(&server)?;
        } else if context.is_none() {
            // In a pod there is no kubeconfig.
            // If kubectl has no cluster at all, its next call says so.
            cluster.description =
                format!("the cluster that kubectl finds with no current context, {scope}");
        } else {
            return Err(process::failed(&view, &output, NEXT_STEP));
        }
        Ok(cluster)
    }

    /// Behind a gateway to many clusters, the server's URL has a path. Before 1.34, `--raw` drops
    /// that path, and so reads the gateway's own cluster (kubernetes/kubectl#1676).
    fn raw_prefix_for(&self, server: &str) -> Result<String> {
        const FIRST_TO_KEEP_THE_PATH: Version = Version::new(1, 34, 0);
        let address = server.split_once("://").map_or(server, |(_scheme, address)| address);
        let Some((_host, path)) = address.trim_end_matches('/').split_once('/') else {
            return Ok(String::new());
        };
        let mut ask = self.kubectl(&["version", "--client", "--output=json"]);
        let answer = json(&process::output(&mut ask, NEXT_STEP)?)?;
        let name = text_of(&answer["clientVersion"]["gitVersion"]);
        // A vendor's suffix, as in `v1.34.0-gke.1`, makes it no earlier release.
        let numbers = name.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        match Version::parse(numbers).ok().filter(|version| version.major == 1) {
            Some(version) if version >= FIRST_TO_KEEP_THE_PATH => Ok(String::new()),
            Some(_) => Ok(format!("/{path}")),
            None => Err(Error::new(
                format!("cannot tell which cluster kubectl `{name}` would read behind {server}"),
                "put a release of kubectl itself first on PATH, or save the objects and give `--objects`",
            )),
        }
    }

    pub fn installed(&self, name: &str) -> Result<Installed> {
        let mut get = self.get(&[
            "--ignore-not-found",
            "--output=json",
            "--",
            "customresourcedefinitions",
            name,
        ]);
        let output = process::finish(&mut get)?;
        if output.status.success() {
            let document = json(&output.stdout)?;
            return Ok(match document {
                Value::Null => Installed::Absent,
                _ => Installed::Found(Box::new(Crd::new(document, None))),
            });
        }
        if String::from_utf8_lossy(&output.stderr).contains("(Forbidden)") {
            let next_step = "give the old CRDs as a file: `impact OLD NEW --cluster`";
            return Ok(Installed::Forbidden(process::failed(&get, &output, next_step)));
        }
        Err(process::failed(&get, &output, NEXT_STEP))
    }

    /// Hands over every object of an installed CRD, a page at a time.
    pub fn read_objects(
        &self,
        crd: &Crd,
        version: &str,
        mut take: impl FnMut(&Value),
    ) -> Result<()> {
        let namespace = match (&self.namespace, crd.scope()) {
            (Some(name), Some(Scope::Namespaced)) => format!("namespaces/{name}/"),
            _ => String::new(),
        };
        let list = format!(
            "{}/apis/{}/{version}/{}{}?limit={PAGE_SIZE}",
            self.raw_prefix,
            crd.group(),
            namespace,
            crd.plural()
        );
        let mut url = list.clone();
        loop {
            let page =
                json(&process::output(&mut self.get(&["--output=", "--raw", &url]), NEXT_STEP)?)?;
            let Some(objects) = page["items"].as_array() else {
                return Err(Error::new(
                    format!("`kubectl get --raw {url}` did not answer with a list"),
                    "run it to see why",
                ));
            };
            objects.iter().for_each(&mut take);
            match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => {
                    url =
                        format!("{list}&continue={}", utf8_percent_encode(token, NON_ALPHANUMERIC))
                }
                None => return Ok(()),
            }
        }
    }

    /// A `kuberc` gives its defaults only to flags that are not set, so we set those that would
    /// clash with ours.
    fn get(&self, arguments: &[&str]) -> Command {
        let mut get = self.kubectl(&["get", "--show-labels=false", "--all-namespaces=false"]);
        get.args(arguments);
        get
    }

    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut kubectl = process::command("kubectl", Path::new("."));
        kubectl
            .args(self.context.iter().map(|context| format!("--context={context}")))
            .args(arguments);
        kubectl
    }
}

/// Null if kubectl printed nothing.
fn json(output: &[u8]) -> Result<Value> {
    match String::from_utf8_lossy(output).trim() {
        "" => Ok(Value::Null),
        json => yaml::parse_json(json).map_err(|flaw| flaw.in_file("<output of kubectl>")),
    }
}
