//! As much of an editor as it takes to talk to rust-analyzer about one file.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::project::Project;

/// A first check compiles kube, and may wait for other tests that do.
const PATIENCE: Duration = Duration::from_secs(900);

pub struct Editor {
    server: Child,
    messages: Receiver<Value>,
    file: PathBuf,
    last_id: u32,
    diagnostics: Vec<Value>,
}

impl Editor {
    /// Waits for the first check.
    pub fn open(project: &Project, file: &str, settings: Value) -> Self {
        let program = std::env::var("CRD_CHECK_RUST_ANALYZER").expect("see docs/testing.md");
        let mut server = project
            .command(&program, "")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(server.stdout.take().unwrap()), channel());
        thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|own| sender.send(own))
        });

        let mut editor = Self {
            server,
            messages,
            file: project.root.join(file),
            last_id: 0,
            diagnostics: Vec::new(),
        };
        let capabilities = json!({
            "window": { "workDoneProgress": true },
            "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } } } },
        });
        let root = format!("file://{}", project.root.display());
        editor.ask("initialize", json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": settings }));
        editor.notify("initialized", json!({}));
        let document = json!({ "uri": editor.uri(), "languageId": "rust", "version": 0, "text": project.read(file) });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
        editor.wait_for_a_check();
        editor
    }

    /// Saves the file, and waits until the diagnostics are as expected.
    #[track_caller]
    pub fn save(&mut self, text: &str, is_expected: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        fs::write(&self.file, text).unwrap();
        self.last_id += 1;
        let document = json!({ "uri": self.uri(), "version": self.last_id });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
        self.notify("textDocument/didSave", json!({ "textDocument": document }));
        self.wait_for_a_check();
        while !is_expected(&self.diagnostics) {
            self.receive();
        }
        self.diagnostics.clone()
    }

    /// The file's text after the quick fix that is offered at this diagnostic.
    pub fn quick_fix(&mut self, diagnostic: &Value) -> String {
        let context = json!({ "diagnostics": [diagnostic], "only": ["quickfix"] });
        let place = json!({ "textDocument": { "uri": self.uri() }, "range": diagnostic["range"], "context": context });
        let actions = self.ask("textDocument/codeAction", place);
        let edits = actions[0]["edit"]["changes"][self.uri()]
            .as_array()
            .unwrap_or_else(|| panic!("no fix: {actions}"));
        let mut text = fs::read_to_string(&self.file).unwrap();
        for edit in edits.iter().rev() {
            let [start, end] = ["start", "end"].map(|key| {
                let [line, column] = ["line", "character"]
                    .map(|own| edit["range"][key][own].as_u64().unwrap() as usize);
                text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
            });
            text.replace_range(start..end, edit["newText"].as_str().unwrap());
        }
        text
    }

    fn uri(&self) -> String {
        format!("file://{}", self.file.display())
    }

    fn wait_for_a_check(&mut self) {
        let ends_a_check = |progress: &Value| {
            progress["value"]["kind"] == "end"
                && progress["token"].as_str().is_some_and(|own| own.contains("flycheck"))
        };
        while !ends_a_check(&self.receive()["params"]) {}
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        loop {
            let message = self.receive();
            if message["id"] == self.last_id && message["method"].is_null() {
                return message["result"].clone();
            }
        }
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let body = message.to_string();
        write!(self.server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
            panic!("rust-analyzer says no more, and shows {:#}", json!(self.diagnostics));
        };
        if message["method"] == "textDocument/publishDiagnostics"
            && message["params"]["uri"] == self.uri()
        {
            self.diagnostics = message["params"]["diagnostics"].as_array().unwrap().clone();
        } else if message["method"].is_string() && !message["id"].is_null() {
            self.send(json!({ "id": message["id"], "result": null }));
        }
        message
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers =
        Vec::from_iter(output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length =
        headers.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?;
    let mut body = vec![0; length];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
