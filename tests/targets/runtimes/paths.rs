// Waits below each kind of path that Rust's two manglings spell differently.
use std::hint::black_box;

struct Shelf<T>(T);

trait Stock {
    fn count(&self);

    #[inline(never)]
    fn audit(&self) {
        self.count();
        black_box(1);
    }
}

impl<T> Stock for Shelf<T> {
    #[inline(never)]
    fn count(&self) {
        [black_box(&self.0)][..].count();
        black_box(2);
    }
}

mod elsewhere {
    impl<T> super::Stock for [T] {
        #[inline(never)]
        fn count(&self) {
            drop(super::Shelf(super::Alarm));
            super::black_box(3);
        }
    }

    impl<T> super::Shelf<T> {
        #[inline(never)]
        pub fn visit<U>(&self, guest: U) {
            let task: &dyn Fn() = &|| {
                super::Stock::audit(self);
                super::black_box(&guest);
            };
            super::black_box(task)();
            super::black_box(4);
        }
    }
}

struct Alarm;

impl Drop for Alarm {
    #[inline(never)]
    fn drop(&mut self) {
        println!("ready");
        loop {
            std::thread::park();
        }
    }
}

fn main() {
    Shelf(1u8).visit("guest");
    black_box(5);
}
