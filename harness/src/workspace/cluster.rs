//! Reads CRDs and objects from a cluster, through the user's `kubectl`. Nothing else in the tool contacts one.

use std::path::Path;

use serde_json::Value;

use super::process;
use crate::{
    crd::{Crd, text_of},
    error::{Error, Result},
    formats,
    prose::percent_encode,
    yaml,
};

const PAGE_SIZE: usize = 500;

pub struct Cluster {
    /// Fixed at the start, so that every page comes from the same cluster.
    context: Option<String>,
    namespace: Option<String>,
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
            description: String::new(),
        };
        let config = cluster.kubectl(&["config", "view", "--minify", "--output=json"])?;
        let (name, server) =
            (text_of(&config["contexts"][0]["name"]), text_of(&config["clusters"][0]["cluster"]["server"]));
        let scope = namespace.map_or("all namespaces".to_owned(), |namespace| format!("the namespace `{namespace}`"));
        cluster.description = format!("the context `{name}` ({server}), {scope}");
        cluster.context = cluster.context.or(Some(name).filter(|name| !name.is_empty()));
        Ok(cluster)
    }

    pub fn installed(&self, name: &str) -> Result<Option<Crd>> {
        let document =
            self.kubectl(&["get", "--ignore-not-found", "--output=json", "--", "customresourcedefinitions", name])?;
        Ok(document.is_object().then(|| Crd::new(document, None)))
    }

    /// Hands over every object of an installed CRD, a page at a time.
    pub fn read_objects(&self, crd: &Crd, version: &str, mut take: impl FnMut(&Value)) -> Result<()> {
        let namespace =
            self.namespace.as_ref().filter(|_| crd.scope() == "Namespaced").map(|name| format!("namespaces/{name}/"));
        let list = format!(
            "/apis/{}/{version}/{}{}?limit={PAGE_SIZE}",
            crd.group(),
            namespace.unwrap_or_default(),
            crd.plural()
        );
        let mut url = list.clone();
        loop {
            let page = self.kubectl(&["get", "--raw", &url])?;
            let Some(objects) = page["items"].as_array() else {
                return Err(Error::new(
                    format!("`kubectl get --raw {url}` did not answer with a list"),
                    "run it to see why",
                ));
            };
            objects.iter().for_each(&mut take);
            match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => url = format!("{list}&continue={}", percent_encode(token, "")),
                None => return Ok(()),
            }
        }
    }

    /// Null if it prints nothing.
    fn kubectl(&self, arguments: &[&str]) -> Result<Value> {
        let mut kubectl = process::command("kubectl", Path::new("."));
        kubectl.args(self.context.iter().map(|context| format!("--context={context}"))).args(arguments);
        let output =
            process::output(&mut kubectl, "check that `kubectl get crd` works with this context, then run again")?;
        match String::from_utf8_lossy(&output).trim() {
            "" => Ok(Value::Null),
            json => yaml::parse_json(json).map_err(|flaw| flaw.in_file("<output of kubectl>")),
        }
    }
}
