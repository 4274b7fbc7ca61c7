//! [`OwnServers`].

use std::process::Command;

/// Servers of `infra/servers` that only one test uses. Dropping it stops them.
pub struct OwnServers(&'static [&'static str]);

impl OwnServers {
    /// Starts them one after another.
    pub fn start(names: &'static [&'static str]) -> Self {
        let servers = Self(names);
        for name in names {
            servers.restart(name);
        }
        servers
    }

    /// As `kill -9` does.
    pub fn kill(&self, name: &str) {
        run("stop", name);
    }

    /// Starts one that is not running.
    pub fn restart(&self, name: &str) {
        run("start", name);
    }

    /// A file that a server has left in its scratch folder.
    pub fn file(&self, name: &str, file: &str) -> String {
        format!("{}/{file}", run("folder", name).trim())
    }
}

impl Drop for OwnServers {
    fn drop(&mut self) {
        for name in self.0 {
            self.kill(name);
        }
    }
}

fn run(action: &str, name: &str) -> String {
    // Not a path from the time of building: checkouts that share a target folder share this build.
    let package = std::env::current_dir().unwrap();
    let script = package
        .ancestors()
        .map(|folder| folder.join("infra/servers"))
        .find(|script| script.exists())
        .expect("run the tests from inside the project");
    let output = Command::new(script).args([action, name]).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}
