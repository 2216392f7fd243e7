// Holds managed objects in structures of many shapes.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Named { public string name = "a \u001b[2Jname"; }
class Customer : Named { public int visits = 7; public List<Order> open = new(), closed = new(); }
class Order { }
class Tree { public Tree left, right; }
class Entry { }
class Pinned { }
class Litter { }

static class Shop
{
    static Dictionary<int, Customer> customers = new();
    static LinkedList<Entry> journal = new();
    static Tree tree;
    static volatile Litter litter;

    static Tree Grow(int depth) => depth == 0 ? null : new Tree { left = Grow(depth - 1), right = Grow(depth - 1) };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Build(ArrayList buffers)
    {
        for (int i = 0; i < 100; i++) {
            customers[i] = new Customer { open = { new Order() }, closed = { new Order(), new Order() } };
            journal.AddLast(new Entry());
            GCHandle.Alloc(new Pinned());
            buffers.Add(new byte[10000]);
        }
        tree = Grow(10);
        GC.Collect();
        for (int i = 0; i < 20; i++)
            litter = new Litter();
        litter = null;
    }

    static void Main()
    {
        var buffers = new ArrayList();
        Build(buffers);
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(buffers);
    }
}
