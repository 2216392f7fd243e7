// Keeps an array, a string and an object that are each too large to show whole, and prints "ready".
#pragma warning disable CS0414, CS0649 // only pmprof reads the fields
using System;
using System.Threading;

struct Eight<T> { public T A, B, C, D, E, F, G, H; }
class Wide { public Eight<Eight<Eight<Eight<byte>>>> First, Second; }

static class Program
{
    static object[] kept;

    static void Main()
    {
        kept = new object[] { new short[10000000], new string('x', 10000000), new Wide() };
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
    }
}
