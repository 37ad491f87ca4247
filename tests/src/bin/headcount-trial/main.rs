//! Has the binary in `HEADCOUNT_BIN` follow a real API server and publish to a real etcd.
//! `cargo xtask install` starts this for each binary that it has installed.

use headcount_tests::{Site, headcount_command};

fn main() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let _daemon = site.start(&[]);
    site.wait_for("web", 3);
    site.shop.set_backends("web", 5);
    site.wait_for("web", 5);
    let binary = headcount_command(&[]);
    println!(
        "{} published 3 and then 5 to etcd",
        binary.get_program().display()
    );
}
