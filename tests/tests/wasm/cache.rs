//! The cache of compiled code. Most cases use a tiny module, which compiles at once and is known by
//! the version of the interface that it claims.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use headcount_embed::{Limits, LoadError, Module};
use headcount_tests::modules::impostor;
use headcount_tests::{Folder, Output, corpus, dist, headcount, headcount_command};

/// The compiled modules in a cache.
fn entries(cache: &str) -> Vec<PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten();
    children(Path::new(cache).join("compiled/wasmtime/modules"))
        .flat_map(|version| children(version.unwrap().path()))
        .map(|file| file.unwrap().path())
        .filter(|file| file.extension().is_none())
        .collect()
}

/// Whether `start` compiles, and so replaces the entry.
fn replaces(entry: &Path, start: impl FnOnce()) -> bool {
    if let Ok(file) = File::open(entry) {
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    start();
    fs::metadata(entry).unwrap().modified().unwrap() != SystemTime::UNIX_EPOCH
}

/// A tiny module, and a cache that holds it.
struct Tiny {
    version: i32,
    path: String,
    cache: String,
    entry: PathBuf,
    folder: Folder,
}

impl Tiny {
    fn new(version: i32) -> Self {
        let folder = Folder::default();
        let mut tiny = Tiny {
            version,
            path: impostor(&folder, version, "(unreachable)"),
            cache: folder.path("headcount"),
            entry: PathBuf::new(),
            folder,
        };
        tiny.start();
        [tiny.entry] = entries(&tiny.cache).try_into().unwrap();
        tiny
    }

    fn start_in(&self, cache: &str) {
        let module = Module::cached(&fs::read(&self.path).unwrap(), cache).unwrap();
        assert_eq!(
            module.instantiate(Limits::default()).err(),
            Some(LoadError::Version(self.version))
        );
    }

    fn start(&self) {
        self.start_in(&self.cache);
    }

    #[track_caller]
    fn compiles_once(&self, case: &str) {
        assert!(replaces(&self.entry, || self.start()), "{case}: not mended");
        assert!(!replaces(&self.entry, || self.start()), "{case}: not kept");
    }
}

#[test]
fn a_second_command_does_not_compile_and_prints_the_same() {
    let home = Folder::default();
    let arguments = ["check", "-f", &corpus("faults.json")];
    let native = headcount(&arguments);
    let start = |variable, folder| {
        let mut command = headcount_command(&arguments);
        command.args(["--wasm-module", &dist("headcount.wasm")]);
        let output = Output::of(command.env(variable, home.path(folder)));
        assert_eq!(
            (output.code, &output.stdout, &output.stderr),
            (native.code, &native.stdout, &native.stderr)
        );
    };
    start("XDG_CACHE_HOME", ".cache");
    let [entry] = entries(&home.path(".cache/headcount")).try_into().unwrap();
    assert!(!replaces(&entry, || start("HOME", "")));
}

#[test]
fn any_damage_to_an_entry_costs_one_compile() {
    let tiny = Tiny::new(71);
    let whole = fs::read(&tiny.entry).unwrap();
    for at in (0..whole.len()).step_by(whole.len() / 20) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped, &whole[..at]] {
            fs::write(&tiny.entry, damaged).unwrap();
            tiny.compiles_once(&format!("byte {at}"));
        }
    }
    fs::copy(&Tiny::new(72).entry, &tiny.entry).unwrap();
    tiny.compiles_once("another module's code");

    let unfinished = tiny.entry.with_extension("wip-atomic-write-mod");
    fs::rename(&tiny.entry, unfinished).unwrap();
    tiny.compiles_once("a write that was cut short");

    fs::remove_dir_all(tiny.folder.path("headcount/compiled/seals")).unwrap();
    tiny.folder.write("headcount/compiled/seals", "");
    tiny.compiles_once("a file in place of the seals");
}

#[test]
fn other_versions_and_other_files_are_left_alone() {
    let tiny = Tiny::new(71);
    let notes = tiny.folder.write("headcount/notes.txt", "mine");
    let version = tiny.entry.parent().unwrap();
    fs::rename(version, version.with_file_name("wasmtime-1.0.0")).unwrap();
    tiny.compiles_once("another wasmtime");
    Tiny::new(72).start_in(&tiny.cache);
    assert!(!replaces(&tiny.entry, || tiny.start()));
    assert_eq!(entries(&tiny.cache).len(), 3);
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

#[test]
fn a_folder_that_cannot_be_made_or_that_others_may_write_is_not_used() {
    let tiny = Tiny::new(71);
    tiny.start_in(&tiny.folder.write("file", ""));

    fs::remove_file(&tiny.entry).unwrap();
    let open = Permissions::from_mode(0o777);
    fs::set_permissions(tiny.folder.path("headcount/compiled"), open).unwrap();
    tiny.start();
    assert!(!tiny.entry.exists());
}

#[test]
fn a_read_only_cache_changes_no_answer_whether_whole_damaged_or_empty() {
    // Permissions would not stop root.
    const READ_ONLY: &str =
        r#"mount --bind -o ro "$XDG_CACHE_HOME" "$XDG_CACHE_HOME" && exec "$@""#;
    let tiny = Tiny::new(71);
    let binary = headcount_command(&[]);
    let start = || {
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", READ_ONLY, "sh"])
            .arg(binary.get_program())
            .args(["services", "-f", &corpus("faults.json")])
            .args(["--wasm-module", &tiny.path])
            .env("XDG_CACHE_HOME", tiny.folder.path(""));
        let output = Output::of(&mut command).failure(2, &["it has version 71"]);
        assert_eq!(output.stderr.lines().count(), 1, "{output:?}");
    };
    start();
    fs::copy(&Tiny::new(72).entry, &tiny.entry).unwrap();
    start();
    fs::remove_dir_all(&tiny.cache).unwrap();
    start();
    assert!(!Path::new(&tiny.cache).exists());
}
