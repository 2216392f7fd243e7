// Two threads wait for a mutex, which names no holder, and one for a condition.
use std::sync::{Condvar, Mutex};
use std::thread::Builder;

static ACCOUNTS: Mutex<u32> = Mutex::new(0);
static INBOX: Mutex<u32> = Mutex::new(0);
static MAIL: Condvar = Condvar::new();

fn main() {
    let _held = ACCOUNTS.lock();
    for _ in 0..2 {
        Builder::new().name("teller".into()).spawn(|| drop(ACCOUNTS.lock())).unwrap();
    }
    Builder::new().name("postman".into()).spawn(|| drop(MAIL.wait(INBOX.lock().unwrap()))).unwrap();
    println!("ready");
    loop {
        std::thread::park();
    }
}
