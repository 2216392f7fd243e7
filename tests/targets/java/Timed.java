// Ten kinds of work in turns. Each second it prints, as JSON, the CPU time that each has had so far.
package shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Pattern;

public class Timed {
    static final String[] NAMES = {"sort", "count", "order", "join", "match", "digest", "multiply", "stream", "mix", "recurse"};
    static final int[] NUMBERS = new Random(1).ints(10000, 0, 1 << 20).toArray();
    static final String TEXT = Arrays.toString(NUMBERS);
    static final Pattern PATTERN = Pattern.compile("(\\d)\\1+7");
    static volatile long result;

    static long sort() {
        int[] copy = NUMBERS.clone();
        Arrays.sort(copy);
        return copy[0];
    }

    static long count() {
        Map<Integer, Integer> counts = new HashMap<>();
        for (int number : NUMBERS)
            counts.merge(number % 3000, 1, Integer::sum);
        return counts.size();
    }

    static long order() {
        TreeSet<Integer> set = new TreeSet<>();
        for (int number : NUMBERS)
            set.add(number % 1000);
        return set.first();
    }

    static long join() {
        StringBuilder text = new StringBuilder();
        for (int number : NUMBERS)
            text.append(number).append(',');
        return text.length();
    }

    static long match() {
        return PATTERN.matcher(TEXT).results().count();
    }

    static long digest() throws Exception {
        return MessageDigest.getInstance("SHA-512").digest(TEXT.getBytes())[0];
    }

    static long multiply() {
        return BigInteger.valueOf(NUMBERS[0] | 1).pow(4000).bitLength();
    }

    static long stream() {
        return Arrays.stream(NUMBERS).boxed().filter(number -> number % 3 == 0).distinct().count();
    }

    static long mix() {
        long value = result;
        for (int i = 0; i < 100000; i++)
            value = (value * 31 + i) % 1000003;
        return value;
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static long recurse() {
        return fibonacci(25);
    }

    static long run(int kind) throws Exception {
        switch (kind) {
        case 0: return sort();
        case 1: return count();
        case 2: return order();
        case 3: return join();
        case 4: return match();
        case 5: return digest();
        case 6: return multiply();
        case 7: return stream();
        case 8: return mix();
        default: return recurse();
        }
    }

    public static void main(String[] arguments) throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long[] times = new long[NAMES.length];
        System.out.println("ready");
        for (long due = System.nanoTime();; ) {
            for (int kind = 0; kind < NAMES.length; kind++) {
                long before = threads.getCurrentThreadCpuTime();
                result = run(kind);
                times[kind] += threads.getCurrentThreadCpuTime() - before;
            }
            if (System.nanoTime() < due)
                continue;
            due += 1000000000;
            StringJoiner line = new StringJoiner(", ", "{", "}");
            for (int kind = 0; kind < NAMES.length; kind++)
                line.add("\"shop.Timed." + NAMES[kind] + "\": " + times[kind]);
            System.out.println(line);
        }
    }
}
