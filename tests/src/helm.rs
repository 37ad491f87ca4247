//! A Helm of its own, in which the plugin is installed as a user would.

use std::process::Command;

use crate::{Folder, Output, dist, tool, workspace};

/// Helm with an empty home, and `helm headcount`.
pub struct HelmPlugin {
    home: Folder,
}

impl HelmPlugin {
    /// Installs the plugin, and has Helm compile it.
    pub fn install() -> Self {
        let helm = Self {
            home: Folder::default(),
        };
        Output::of(&mut helm.command(&["plugin", "install", &dist("helm-headcount")])).success();
        Output::of(&mut helm.command(&["headcount", "--version"])).success();
        helm
    }

    /// Helm with these arguments.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut helm = tool("helm");
        helm.env("HOME", self.home.path("")).args(arguments);
        helm
    }

    /// `helm template` of `tests/data/shop-chart`.
    pub fn template(&self, flags: &[&str]) -> Command {
        let mut helm = self.command(&["template", "shop"]);
        helm.arg(workspace().join("tests/data/shop-chart"))
            .args(flags);
        helm
    }
}
