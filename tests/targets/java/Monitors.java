package shop;

import java.util.concurrent.CountDownLatch;

/** Two threads in a deadlock of monitors, one behind them, and one that only waits to be notified. */
public class Monitors {
    static final Object accounts = new Object(), journal = new Object(), mail = new Object();
    static final CountDownLatch bothHold = new CountDownLatch(2);

    static void take(Object first, Object second) throws InterruptedException {
        synchronized (first) {
            bothHold.countDown();
            bothHold.await();
            synchronized (second) {
                System.out.println("woken");
            }
        }
    }

    interface Job {
        void run() throws InterruptedException;
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (InterruptedException stopped) {
                System.out.println("woken");
            }
        }, name);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread transfer = start("transfer", () -> take(accounts, journal));
        Thread audit = start("audit", () -> take(journal, accounts));
        bothHold.await();
        Thread teller = start("teller", () -> take(accounts, journal));
        start("postman", () -> {
            synchronized (mail) {
                mail.wait();
            }
        });
        for (Thread thread : new Thread[] {transfer, audit, teller})
            while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        System.out.println("ready");
    }
}
