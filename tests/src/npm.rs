//! An empty JavaScript project into which the packed tarball is installed, as a user would.

use std::fs;
use std::process::Command;

use crate::{Folder, Output, dist, tool, tool_path, workspace};

/// A project that depends on `@headcount/core` alone.
pub struct NpmProject {
    /// Its files.
    pub folder: Folder,
}

impl NpmProject {
    /// Installs the tarball, and copies in these files of the workspace.
    pub fn with(files: &[&str]) -> Self {
        let project = Self {
            folder: Folder::default(),
        };
        project
            .folder
            .write("package.json", r#"{"type": "module"}"#);
        let tarball = dist(concat!(
            "headcount-core-",
            env!("CARGO_PKG_VERSION"),
            ".tgz"
        ));
        let cache = project.folder.path(".npm");
        Output::of(project.command("npm").args([
            "install",
            "--offline",
            "--no-audit",
            "--cache",
            &cache,
            &tarball,
        ]))
        .success();
        for file in files {
            let content = fs::read(workspace().join(file)).expect("a file of the workspace");
            project
                .folder
                .write(file.rsplit('/').next().unwrap_or(file), content);
        }
        project
    }

    /// An installed tool that starts in the project.
    pub fn command(&self, program: &str) -> Command {
        let mut command = tool(program);
        command.current_dir(self.folder.path(""));
        command
    }

    /// Runs one of the tools that `web/package.json` pins, which must succeed.
    #[track_caller]
    pub fn run_tool(&self, name: &str, arguments: &[&str]) {
        let script = workspace().join("web/node_modules/.bin").join(name);
        Output::of(self.command("node").arg(script).args(arguments)).success();
    }

    /// Vite, by the name under which `web/package.json` pins that version. Both versions call their
    /// program `vite`, so `run_tool` could get either.
    pub fn vite(&self, package: &str) -> Command {
        let mut node = self.command("node");
        node.arg(workspace().join(format!("web/node_modules/{package}/bin/vite.js")));
        node
    }

    /// Opens a folder's `index.html` in Chromium, picks `file` in it, and returns the text that its
    /// `<pre>` gets.
    #[track_caller]
    pub fn browse(&self, folder: &str, file: Option<&str>) -> String {
        let mut node = self.command("node");
        node.arg(workspace().join("tests/tools/browse.mjs"))
            .arg(tool_path("chromium"))
            .arg(self.folder.path(folder));
        Output::of(node.args(file)).success().stdout
    }
}
