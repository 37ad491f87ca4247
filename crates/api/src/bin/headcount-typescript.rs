//! Prints the TypeScript form of every request and answer.

fn main() {
    print!("{}", headcount_api::typescript());
}
