//! What only the first sync's benchmark needs. Its two programs are compiled into the cache, where
//! every checkout finds them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::table::{CLIENT_GO, ETCD_3_5};
use super::{Tools, fill, locks};
use crate::shell::{Run, root};
use crate::{Result, wasm};

impl Tools {
    /// Provides `etcd-3.5`.
    pub fn add_etcd_3_5() -> Result {
        Self::install_these(&[ETCD_3_5]).map(drop)
    }

    /// Provides `kube-reflectors`.
    pub fn add_reflectors(&self) -> Result {
        let source = root().join("tests/reflectors");
        let inputs = ["Cargo.toml", "Cargo.lock", "src/main.rs"].map(|file| source.join(file));
        self.compile("kube-reflectors", &inputs, |prefix| {
            let mut install = wasm::cargo_apart("reflectors", "install --locked --path");
            install.arg(&source).arg("--root").arg(prefix).run()
        })
    }

    /// Provides `client-go-informers`.
    pub fn add_informers(&self) -> Result {
        Self::install_these(&[CLIENT_GO])?;
        let source = root().join("tests/informers/main.go");
        let inputs = [source.clone(), locks::path(&CLIENT_GO)];
        self.compile("client-go-informers", &inputs, |prefix| {
            // `lint` cannot check this, since it installs no Go.
            self.command("gofmt", "-d").arg(&source).run()?;
            self.command("go", "build -o")
                .arg(prefix.join("bin/client-go-informers"))
                .arg(&source)
                .env("GOPATH", self.prefix(&CLIENT_GO).join("usr/share/gocode"))
                .env("GOCACHE", self.cache.join("tools/go-build"))
                .envs([("GO111MODULE", "off"), ("CGO_ENABLED", "0")])
                .env_remove("GOROOT")
                .run()
        })
    }

    /// Gives `PREFIX/bin/NAME` a launcher. `build` makes it, unless these inputs already have.
    fn compile(
        &self,
        name: &str,
        inputs: &[PathBuf],
        build: impl FnOnce(&Path) -> Result,
    ) -> Result {
        let prefix = self.cache.join("tools").join(name);
        let inputs: Vec<_> = (inputs.iter().map(fs::read_to_string)).collect::<io::Result<_>>()?;
        let lock = File::create(self.cache.join(format!("{name}.lock")))?;
        lock.lock()?;
        fill(&prefix, &inputs, || build(&prefix))?;
        let _turn = Self::open()?;
        self.write_launcher(name, "", &prefix.join("bin").join(name))
    }
}
