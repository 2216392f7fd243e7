// Scenes NAME [LIBRARY]: a known stack for each name. A comment marks each line that a test expects.
package shop;

import java.lang.reflect.Proxy;
import java.security.MessageDigest;
import java.util.concurrent.locks.LockSupport;

public class Scenes {
    static volatile long result;

    static void ready() {
        System.out.println("ready");
    }

    static void rest() {
        ready();
        for (;;)
            LockSupport.park();
    }

    // It is compiled while it returns at once, and then comes to rest in the same code.
    static void nap() {
        LockSupport.parkNanos(result); // nap
    }

    static class Cart {
        final long[] prices = new long[500];

        long total(long value) {
            for (long price : prices) value = (value * 31 + price) % (prices.length + price); // total
            return value;
        }

        void add() {
            result = total(result); // add
        }

        void await() {
            nap(); // await
        }
    }

    static void serve(Cart cart) {
        cart.add(); // serve
    }

    static void busy() {
        Cart cart = new Cart();
        for (long round = 0;; round++) {
            serve(cart); // busy
            if (round == 20000)
                ready();
        }
    }

    // It is compiled to a stub that computes with the frame pointer.
    static void digest() throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-512");
        byte[] block = new byte[1024];
        for (long round = 0;; round++) {
            digest.update(block);
            if (round == 20000)
                ready();
        }
    }

    static void now() {
        result = Runtime.getRuntime().maxMemory();
    }

    static void calls() {
        ready();
        for (;;)
            now();
    }

    static void queue(Cart cart) {
        cart.await(); // queue
    }

    static void asleep() {
        Cart cart = new Cart();
        for (int round = 0; round < 20000; round++)
            queue(cart);
        result = Long.MAX_VALUE / 2;
        ready();
        for (;;)
            queue(cart); // asleep
    }

    static void generated() {
        Runnable lambda = () -> rest();
        Class<?>[] types = {Runnable.class};
        ((Runnable) Proxy.newProxyInstance(Scenes.class.getClassLoader(), types, (proxy, method, arguments) -> {
            lambda.run();
            return null;
        })).run();
    }

    static native void down();

    static synchronized native void block();

    static void up() {
        ready();
        block();
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        Cart cart = new Cart();
        for (long round = 0;; round++) {
            // It is mounted again with only its top frames.
            if (round % 50 == 0)
                Thread.yield();
            serve(cart);
            if (round == 5000)
                ready();
        }
    }

    static void virtual() throws Exception {
        Runnable task = () -> descend(40);
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "busy":
            busy();
            break;
        case "asleep":
            asleep();
            break;
        case "digest":
            digest();
            break;
        case "calls":
            calls();
            break;
        case "generated":
            generated();
            break;
        case "virtual":
            virtual();
            break;
        default:
            System.load(arguments[1]);
            down();
        }
    }
}
