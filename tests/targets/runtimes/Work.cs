// A .NET program that computes and allocates.
using System;

static class Work
{
    static volatile string kept;

    static int Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);

    static void Serve(long round) => kept = "result " + Fibonacci(20 + (int)(round % 3));

    static void Main()
    {
        for (long round = 0; ; round++)
        {
            Serve(round);
            if (round == 3000)
                Console.WriteLine("ready");
        }
    }
}
