// A .NET program that computes and allocates, for as many milliseconds as it is given, or for ever.
using System;

static class Work
{
    static volatile string kept;

    static int Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);

    static void Serve(long round) => kept = "result " + Fibonacci(20 + (int)(round % 3));

    static void Main(string[] arguments)
    {
        long end = arguments.Length > 0 ? Environment.TickCount64 + long.Parse(arguments[0]) : long.MaxValue;
        for (long round = 0; Environment.TickCount64 < end; round++)
        {
            Serve(round);
            if (round == 3000)
                Console.WriteLine("ready");
        }
    }
}
