// Shop ROUNDS: serves made-up requests, and counts them as docs/experiments.md shows.
import java.io.IOException;
import java.io.RandomAccessFile;

public class Shop {
    static RandomAccessFile counter;
    static long served;
    static volatile long result;

    static synchronized void countRequest() throws IOException {
        counter.seek(0);
        counter.write(Long.toString(++served).getBytes());
    }

    static long parse(long value) {
        for (int i = 0; i < 60000; i++)
            value = (value * 31 + i) % 1000003;
        return value;
    }

    static long verify(long value, int rounds) {
        for (int i = 0; i < 20000 * rounds; i++)
            value = (value * 37 + i) % 1000033;
        return value;
    }

    static long render(long value) {
        for (int i = 0; i < 60000; i++)
            value = (value * 41 + i) % 1000037;
        return value;
    }

    public static void main(String[] arguments) throws Exception {
        counter = new RandomAccessFile("/tmp/pmprof-" + ProcessHandle.current().pid() + ".requests", "rw");
        counter.setLength(0);
        for (int rounds = Integer.parseInt(arguments[0]);; Thread.sleep(5)) {
            result = render(verify(parse(result), rounds));
            countRequest();
            if (served == 100)
                System.out.println("ready");
        }
    }
}
