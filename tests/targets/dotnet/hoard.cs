// hoard COUNT MODE: keeps COUNT arrays of 100 bytes in a list that only a method's local holds, and
// other objects behind every kind of root. It prints "ready". A file named "more" adds 1000 arrays.
//   idle   nothing else runs
//   busy   threads allocate flat out, small and large, and some of it lives long
//   spin   the method with the list loops
//   grow   it adds more flat out, outgrowing the list's array, and drops them again
//   hidden it is in a native call that the runtime is not told of, and so cannot see its locals
//   pause  as idle, and a thread prints each gap in its own running
#pragma warning disable CS0414, CS0649 // only pmprof reads many of the fields
using System;
using System.Collections;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Shop;

enum Colour : short { Red = 1, Green = -2 }
struct Label { public int Width; public string Text; }
struct Parcel { public double Weight; public Label Label; public Wrapped Content; }
class Entity { protected long id = -7; public string Name = "caf\u00e9 \U0001F600"; }
class Order : Entity
{
    public bool Paid = true;
    public char Grade = 'A';
    public float Rate = 0.1f;
    public ulong Big = ulong.MaxValue;
    public Colour Colour = Colour.Green;
    public object Nothing = null;
    public Parcel Parcel = new() { Weight = 2.5, Label = { Width = 3, Text = "fragile" }, Content = new() };
    public int[] Numbers = { 10, -20, 30 };
    public int[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
    public Slot[] Slots = { default, new() { Key = 5, Value = new(), Other = "x" } };
}
struct Slot { public long Key; public InSlot Value; public string Other; }
struct Box { public long Pad; public InStaticStruct Inside; }
class Wrapped { }
class InSlot { }
class InStatic { }
class InStaticStruct { }
class InGenericStatic { }
class InThreadStatic { }
class InGenericThreadStatic { }
class InHandle { }
class InWeakHandle { }
class Dependent { }
class Churn { public Churn Next; public long[] Load; }
struct Huge { public long Value; }
struct Fixed { public long Value; }
class Blocker { ~Blocker() { Program.Blocked.Set(); Thread.Sleep(Timeout.Infinite); } }
class Doomed { ~Doomed() { } }
static class Cache<T> { public static object Kept; [ThreadStatic] public static object Mine; }

static class Program
{
    public static readonly ManualResetEventSlim Blocked = new();
    static Order order;
    static InStatic kept;
    static Box box;
    static object[] special;
    static readonly ConditionalWeakTable<InStatic, Dependent> table = new();
    [ThreadStatic] static InThreadStatic mine;
    static volatile int wanted, held, spins;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abandon<T>() where T : new() => new T();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PlantRoots()
    {
        order = new();
        kept = new();
        box.Inside = new();
        mine = new();
        Cache<int>.Kept = new InGenericStatic();
        Cache<int>.Mine = new InGenericThreadStatic();
        special = new object[] { new Huge[1 << 20], GC.AllocateArray<Fixed>(1 << 17, pinned: true) };
        table.Add(kept, new());
        GCHandle.Alloc(new InHandle());
        Abandon<Blocker>();
        GC.Collect();
        Blocked.Wait();
        Abandon<Doomed>();
        GC.Collect();
    }

    // In a thread that ends, so that no stack has the address left over.
    static void PlantWeakHandle()
    {
        var thread = new Thread(() => GCHandle.Alloc(new InWeakHandle(), GCHandleType.Weak));
        thread.Start();
        thread.Join();
    }

    static void Allocate()
    {
        var ring = new Churn[50000];
        for (long i = 0; ; i++)
        {
            var churn = new Churn { Next = new(), Load = new long[i % 20000 == 0 ? 20000 : i % 16] };
            ring[i % 8 == 0 ? i / 8 % ring.Length : 0] = churn;
            if (i % 2000000 == 0)
                GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        }
    }

    static void WatchPauses()
    {
        for (long last = Stopwatch.GetTimestamp(), now; ; last = now)
        {
            now = Stopwatch.GetTimestamp();
            if (now - last > Stopwatch.Frequency / 200)
                Console.WriteLine($"gap {(double)(now - last) / Stopwatch.Frequency}");
        }
    }

    [DllImport("libc"), SuppressGCTransition]
    static extern int usleep(int time);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Step(int value) => value * 31 + 7;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static void Hoard(string mode)
    {
        var list = new ArrayList();
        for (;;)
        {
            while (list.Count < wanted)
                list.Add(new byte[100]);
            held = list.Count;
            while (list.Count == wanted)
            {
                if (mode == "hidden")
                    usleep(1000000);
                else if (mode == "grow")
                {
                    for (int i = 0; i < 20000; i++)
                        list.Add(new byte[100]);
                    list.RemoveRange(held, 20000);
                    list.TrimToSize();
                }
                else if (mode != "spin")
                    Thread.Sleep(10);
                spins = Step(spins);
            }
        }
    }

    static void Start(ThreadStart work) => new Thread(work) { IsBackground = true }.Start();

    static void Fill(int count)
    {
        wanted = count;
        while (held != count)
            Thread.Sleep(5);
    }

    // Looking for a file allocates no array of bytes, as reading a command would.
    static void Main(string[] arguments)
    {
        Console.WriteLine($"runtime {Environment.Version}");
        PlantRoots();
        wanted = int.Parse(arguments[0]);
        Start(() => Hoard(arguments[1]));
        Fill(wanted);
        for (int i = 0; arguments[1] == "busy" && i < 3; i++)
            Start(Allocate);
        if (arguments[1] == "pause")
            Start(WatchPauses);
        PlantWeakHandle();
        Console.WriteLine("ready");
        for (;; Thread.Sleep(20))
        {
            if (!File.Exists("more"))
                continue;
            File.Delete("more");
            Fill(wanted + 1000);
            Console.WriteLine($"holding {wanted}");
        }
    }
}
