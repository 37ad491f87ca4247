//! `cargo xtask bench helm`: what the plugin adds to `helm template` of 500 objects.

use std::process::Command;

use headcount_tests::{Folder, HelmPlugin, Output};

use crate::ROUNDS;
use crate::sample::{Sample, Until};

fn measure(command: &mut Command) -> Sample {
    let (sample, mut process) = Sample::measure(command, Until::Exit);
    assert!(process.wait().success(), "{}", process.stderr());
    sample
}

pub fn run() {
    let helm = HelmPlugin::install();
    let template = || helm.template(&["--set", "apps=125"]);
    let folder = Folder::default();
    let manifests = folder.write("shop.yaml", Output::of(&mut template()).success().stdout);
    // The shell only opens the file, and then becomes Helm.
    let check = || {
        let helm = helm.command(&[]);
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"exec "$0" headcount check --fail-on-empty < "$1""#]);
        shell.arg(helm.get_program()).arg(&manifests).env_clear();
        shell.envs(
            helm.get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        shell
    };
    let cold = || {
        let cache = Folder::default();
        measure(check().env("HELM_CACHE_HOME", cache.path("")))
    };
    let rows: [(&str, &dyn Fn() -> Sample); 3] = [
        ("`helm template`", &|| measure(&mut template())),
        ("`helm headcount check`", &|| measure(&mut check())),
        (
            "The same the first time, when Helm compiles the module",
            &cold,
        ),
    ];
    println!("| 500 objects | Seconds | CPU seconds | Peak MiB |\n|---|--:|--:|--:|");
    for (name, run) in rows {
        let it = Sample::median(&Vec::from_iter((0..ROUNDS).map(|_| run())));
        println!(
            "| {name} | {:.2} | {:.2} | {:.0} |",
            it.seconds, it.cpu_seconds, it.peak_mib
        );
    }
}
