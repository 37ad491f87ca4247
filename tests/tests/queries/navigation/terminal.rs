//! What a terminal of a given width gets.

use headcount_tests::{Output, corpus, headcount_command};

/// Runs its arguments on a pseudo-terminal of so many columns, and prints what that received.
const ON_A_TERMINAL: &str = "
import fcntl, os, struct, subprocess, sys, termios
ours, theirs = os.openpty()
fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack('4H', 24, int(sys.argv[1]), 0, 0))
child = subprocess.Popen(sys.argv[2:], stdout=theirs, stderr=theirs, env={'NO_COLOR': '1'})
os.close(theirs)
try:
    while data := os.read(ours, 65536):
        sys.stdout.buffer.write(data.replace(b'\\r', b''))
except OSError:
    pass
sys.exit(child.wait())
";

fn command(text: &str) -> std::process::Command {
    let mut command = headcount_command(&Vec::from_iter(text.split(' ')));
    command.args(["-f", "faults.json"]).current_dir(corpus(""));
    command
}

fn on_terminal(width: usize, text: &str) -> String {
    let inner = command(text);
    let mut python = std::process::Command::new("python3");
    python.args(["-c", ON_A_TERMINAL, &width.to_string()]);
    python.arg(inner.get_program()).args(inner.get_args());
    let output = Output::of(python.current_dir(corpus("")));
    assert!(
        matches!(output.code, Some(0 | 1)) && !output.stdout.is_empty(),
        "{output:#?}"
    );
    output.stdout
}

#[test]
fn no_line_but_a_command_is_wider_than_the_terminal() {
    for text in [
        "services",
        "pods",
        "service dual",
        "service big",
        "pod search-1",
        "check",
        "why big",
        "why pod/checkout-0",
        "why staging/cart",
        "graph",
        "impact",
        "ip 198.51.100.2",
    ] {
        for width in [60, 80] {
            for line in on_terminal(width, text).lines() {
                let is_command = line.trim_start().starts_with("kubectl ");
                assert!(
                    line.chars().count() <= width || is_command,
                    "{text} at {width}: {line}"
                );
            }
        }
    }
}

#[test]
fn wrapping_keeps_every_word_and_leaves_commands_whole() {
    let piped = Output::of(&mut command("check"));
    let piped = piped.stdout + &piped.stderr;
    let commands = Vec::from_iter(
        piped
            .lines()
            .filter_map(|it| Some(&it[it.find("kubectl ")?..])),
    );
    assert!(commands.len() > 5);
    for width in [1, 40, 80] {
        let wrapped = on_terminal(width, "check");
        assert!(wrapped.split_whitespace().eq(piped.split_whitespace()));
        assert!(commands.iter().all(|it| wrapped.contains(it)), "{wrapped}");
    }
}

#[test]
fn a_wide_terminal_and_o_wide_get_the_table_of_a_pipe() {
    for (width, text) in [(200, "services"), (80, "services -o wide")] {
        assert_eq!(
            on_terminal(width, text),
            Output::of(&mut command(text)).stdout
        );
    }
}

#[test]
fn a_terminal_gets_the_trouble_first_and_the_sum_of_many_healthy_backends() {
    let rows = |text: &str| text.lines().filter(|line| line.starts_with("big-")).count();
    let short = on_terminal(80, "service big");
    assert!(
        rows(&short) == 0 && short.contains("105 backends are ready"),
        "{short}"
    );
    assert_eq!(rows(&on_terminal(80, "service big -o wide")), 105);
    assert_eq!(rows(&Output::of(&mut command("service big")).stdout), 105);
    let search = on_terminal(80, "service search");
    assert!(search.find("search-1").unwrap() < search.find("search-0").unwrap());
}
