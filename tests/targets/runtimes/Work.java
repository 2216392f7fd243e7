// A Java program that computes and allocates.
public class Work {
    static volatile String kept;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void serve(int round) {
        kept = "result " + fibonacci(20 + round % 3);
    }

    public static void main(String[] arguments) {
        for (int round = 0; ; round = (round + 1) % 1000000000) {
            serve(round);
            if (round == 8000) {
                System.out.println("ready");
            }
        }
    }
}
