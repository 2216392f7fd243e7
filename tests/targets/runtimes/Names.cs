// A .NET program that sleeps under methods of every kind of name.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop
{
    public class Cart<T> : IComparable<Cart<T>>
    {
        public class Line<U>
        {
            public Line(Action next) => next();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Add<V>(V item, Action next) => new Line<KeyValuePair<V, int[,]>>(next);

        int IComparable<Cart<T>>.CompareTo(Cart<T> other)
        {
            Program.Weigh().Wait();
            return 0;
        }
    }

    public static class Program
    {
        static string name;

        public static void Rest()
        {
            Console.WriteLine("ready");
            Thread.Sleep(Timeout.Infinite);
        }

        public static async Task Weigh()
        {
            var method = new DynamicMethod(name, null, null);
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Call, typeof(Program).GetMethod("Rest"));
            code.Emit(OpCodes.Call, typeof(Program).GetMethod("Rest"));
            code.Emit(OpCodes.Ret);
            try
            {
                throw new InvalidOperationException();
            }
            catch (InvalidOperationException)
            {
                method.CreateDelegate<Action>()();
            }
            await Task.Yield();
        }

        static void Main(string[] arguments)
        {
            name = arguments.Length > 0 ? arguments[0] : "Größe";
            var carts = new List<Cart<string>> { new(), new() };
            Cart<long>.Add("pear", () => Cart<string>.Add(1.5, () => carts.Sort()));
        }
    }
}
