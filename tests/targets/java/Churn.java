// Loads, compiles, deoptimises and unloads two classes that differ only in their names, in turns.
package shop;

import java.io.InputStream;
import java.util.function.LongUnaryOperator;

public class Churn {
    static volatile long result;

    public static class Red implements LongUnaryOperator {
        static long inner(long value) {
            if (value % 9973 == 9972)
                throw new IllegalStateException();
            return new long[8 + (int) (value & 7)].length + value;
        }

        static long outer(long value) {
            try {
                return inner(value) + (value > 30000 ? inner(value / 2) : 0);
            } catch (IllegalStateException expected) {
                return 0;
            }
        }

        public long applyAsLong(long count) {
            long sum = 0;
            for (long i = 0; i < count; i++)
                sum += outer(i);
            return sum;
        }
    }

    public static class Tan implements LongUnaryOperator {
        static long inner(long value) {
            if (value % 9973 == 9972)
                throw new IllegalStateException();
            return new long[8 + (int) (value & 7)].length + value;
        }

        static long outer(long value) {
            try {
                return inner(value) + (value > 30000 ? inner(value / 2) : 0);
            } catch (IllegalStateException expected) {
                return 0;
            }
        }

        public long applyAsLong(long count) {
            long sum = 0;
            for (long i = 0; i < count; i++)
                sum += outer(i);
            return sum;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(String name) throws Exception {
            try (InputStream file = Churn.class.getResourceAsStream("Churn$" + name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static void red(long count) throws Exception {
        result = new Loader().load("Red").applyAsLong(count);
    }

    static void tan(long count) throws Exception {
        result = new Loader().load("Tan").applyAsLong(count);
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        for (long round = 0;; round++) {
            long count = 20000L << round % 7;
            if (round % 2 == 0)
                red(count);
            else
                tan(count);
            System.gc();
        }
    }
}
