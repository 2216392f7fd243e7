// Runs one dynamic method after another, on a thread of the same name. They have the same code,
// and each is freed before the next is made.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

public static class Churn
{
    static volatile bool resting;
    static Action kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Rest()
    {
        Console.WriteLine("ready " + Thread.CurrentThread.Name);
        while (resting)
            Thread.Sleep(1);
    }

    static void Run()
    {
        var method = new DynamicMethod(Thread.CurrentThread.Name, null, null, typeof(Churn));
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Churn).GetMethod("Rest"));
        code.Emit(OpCodes.Call, typeof(Thread).GetMethod("MemoryBarrier"));
        code.Emit(OpCodes.Ret);
        method.CreateDelegate<Action>()();
    }

    static void Main()
    {
        // This keeps the memory for dynamic code, so that each method gets the last one's place.
        var keeper = new DynamicMethod("Keeper", null, null, typeof(Churn));
        keeper.GetILGenerator().Emit(OpCodes.Ret);
        kept = keeper.CreateDelegate<Action>();
        kept();
        for (int round = 0; ; round++)
        {
            resting = true;
            var thread = new Thread(Run) { Name = "Round" + round };
            thread.Start();
            Thread.Sleep(150);
            resting = false;
            thread.Join();
            for (int i = 0; i < 3; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
