//! A small crate with each kind of item. The tests edit it, to show which changes break its program.

pub use first::Point;

mod first {
    #[derive(Clone)]
    pub struct Point {
        pub x: u32,
    }

    impl Point {
        pub fn shift(&self, by: u32) -> u32 {
            self.x + by
        }
    }
}

#[non_exhaustive]
pub struct Settings {
    pub name: String,
}

pub enum Side {
    Left,
    Right(u8),
}

#[non_exhaustive]
pub enum Fault {
    Lost,
}

pub trait Store {
    fn read(&self) -> u8;
}

pub fn open(_name: &str) {}
