//! Drives headless Chromium over the DevTools protocol, on a pipe.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    next_id: u64,
    /// What the page has reported unasked.
    pub events: Vec<Value>,
}

impl Browser {
    /// Keeps its profile in `folder`. The program is `$CHROMIUM`, or `chromium` on the path.
    pub fn start(folder: &Path, flags: &[&str]) -> Self {
        let is_root = folder.metadata().unwrap().uid() == 0;
        // Chromium wants the protocol on descriptors 3 and 4.
        let script = r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
        let mut process = Command::new("sh")
            .args(["-c", script, "sh", "--headless", "--remote-debugging-pipe"])
            .args(["--disable-quic", "--no-first-run", "--disable-sync"])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
            ])
            .args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .args(flags)
            .arg("--window-size=1300,900")
            .arg(format!("--user-data-dir={}/profile", folder.display()))
            .args(is_root.then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let replies = BufReader::new(process.stdout.take().unwrap()).split(0);
        std::thread::spawn(move || {
            (replies.map_while(Result::ok))
                .try_for_each(|reply| sender.send(serde_json::from_slice(&reply).unwrap()))
        });
        let mut browser = Self {
            process,
            messages,
            session: None,
            next_id: 0,
            events: Vec::new(),
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn open(&mut self, page: &Path) {
        self.events.clear();
        let url = format!("file://{}", page.display());
        self.call("Page.navigate", json!({"url": url}));
        while self.reported("Page.loadEventFired").is_empty() {
            let event = self.receive();
            self.events.push(event);
        }
    }

    pub fn reported(&self, method: &str) -> Vec<&Value> {
        (self.events.iter().filter(|e| e["method"] == method)).collect()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        let mut request = json!({"id": self.next_id, "method": method});
        request["params"] = params;
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If Chromium is not there, `receive` says so.
        let _ = write!(self.process.stdin.as_mut().unwrap(), "{request}\0");
        loop {
            let mut message = self.receive();
            if message["id"] == self.next_id {
                assert!(message["error"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression, once the page has drawn what was due.
    pub fn eval(&mut self, code: &str) -> Value {
        let frame = "new Promise(requestAnimationFrame)";
        let expression = format!("{frame}.then(() => {frame}).then(() => {code})");
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{code}: {reply}");
        reply["result"]["value"].take()
    }

    fn receive(&self) -> Value {
        (self.messages.recv_timeout(PATIENCE))
            .expect("no answer from Chromium: install it, or set CHROMIUM to its path")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium quits when the pipe closes, and tidies up after itself.
        drop(self.process.stdin.take());
        if std::thread::panicking() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
