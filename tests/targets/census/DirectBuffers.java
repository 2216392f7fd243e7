import java.nio.ByteBuffer;

/** Holds 300 blocks of malloc's that only the Java heap points to. */
public class DirectBuffers {
    static final ByteBuffer[] BUFFERS = new ByteBuffer[300];

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < BUFFERS.length; i++)
            BUFFERS[i] = ByteBuffer.allocateDirect(50_008);
        System.gc();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
