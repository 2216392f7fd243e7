// A .NET program that sleeps in two loops, which the runtime has recompiled while they ran.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

public static class Loop
{
    static long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Rest()
    {
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Inner()
    {
        decimal a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
        for (int i = 0;; i++)
        {
            total += (long)(a + b + c + d + e + f + g + h);
            if (i == 200000)
                Rest();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Caller() => Inner();

    static void Main()
    {
        while (true)
            if (++total == 200000)
                Caller();
    }
}
