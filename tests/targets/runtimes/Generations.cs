// Fills each part of the managed heap with a different amount, and prints the runtime's own figures.
// With "leak", it then goes on adding large arrays. With "churn", it keeps the collector busy.
using System;
using System.Collections.Generic;
using System.Threading;

static class Generations
{
    static readonly List<byte[]> Kept = new List<byte[]>(100000);
    static byte[] latest;

    static void Keep(int count, int size, bool pinned = false)
    {
        for (int i = 0; i < count; i++)
            Kept.Add(GC.AllocateArray<byte>(size, pinned));
    }

    static void Main(string[] arguments)
    {
        Console.WriteLine("starting");
        Keep(9000, 1000);
        Keep(20, 1000000);
        Keep(30, 100000, pinned: true);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        Keep(5000, 1000);
        GC.Collect(0);

        // These figures are as of the last collection, so what comes after it is added.
        long before = GC.GetTotalAllocatedBytes(precise: true);
        Keep(1500, 1000);
        var parts = GC.GetGCMemoryInfo().GenerationInfo;
        long young = parts[0].SizeAfterBytes + GC.GetTotalAllocatedBytes(precise: true) - before;
        Console.WriteLine($"{{\"gen0_bytes\": {young}, \"gen1_bytes\": {parts[1].SizeAfterBytes}, " +
                          $"\"gen2_bytes\": {parts[2].SizeAfterBytes}, " +
                          $"\"large_object_bytes\": {parts[3].SizeAfterBytes}, " +
                          $"\"pinned_object_bytes\": {parts[4].SizeAfterBytes}}}");
        Console.WriteLine($"ready: .NET {Environment.Version}, server {System.Runtime.GCSettings.IsServerGC}");

        string mode = arguments.Length > 0 ? arguments[0] : "";
        while (mode == "leak" && Kept.Count < 25000) {
            Keep(1, 100000);
            Thread.Sleep(10);
        }
        while (mode == "churn")
            latest = new byte[1000];
        Thread.Sleep(Timeout.Infinite);
    }
}
