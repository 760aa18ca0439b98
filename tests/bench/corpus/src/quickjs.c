#include "bench.h"
#include "quickjs.h"

static const char script[] =
    "class Vector {\n"
    "  constructor(x, y) { this.x = x; this.y = y; }\n"
    "  plus(other) { return new Vector(this.x + other.x, this.y + other.y); }\n"
    "}\n"
    "let sum = new Vector(0, 0), seed = 1;\n"
    "for (let i = 0; i < 40000; i++) sum = sum.plus(new Vector(i % 7, Math.sqrt(i)));\n"
    "const random = () => seed = (Math.imul(seed, 1103515245) + 12345) >>> 1;\n"
    "const rows = Array.from({length: 4000}, (_, id) => ({id, name: random().toString(36)}));\n"
    "const sorted = JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name ? -1 : 1);\n"
    "const groups = new Map;\n"
    "for (const {name} of sorted) groups.set(name.slice(-2), (groups.get(name.slice(-2)) ?? 0) + 1);\n"
    "const text = sorted.map(row => row.name).join(' ').replace(/[a-f]\\d+/g, '#');\n"
    "const sieve = new Uint8Array(100000);\n"
    "let primes = 0;\n"
    "for (let i = 2; i < sieve.length; i++)\n"
    "  if (!sieve[i]) { primes++; for (let j = 2 * i; j < sieve.length; j += i) sieve[j] = 1; }\n"
    "const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);\n"
    "[sum.x, sum.y.toFixed(3), sorted[2000].id, groups.size, text.length, primes, fib(23)].join(' ')";

int main(int argc, char **argv) {
    for (int left = rounds(argc, argv); left > 0; left--) {
        JSRuntime *runtime = JS_NewRuntime();
        JSContext *context = JS_NewContext(runtime);
        JSValue result = JS_Eval(context, script, sizeof script - 1, "script", JS_EVAL_TYPE_GLOBAL);
        require(!JS_IsException(result), "script");
        const char *text = JS_ToCString(context, result);
        if (left == 1) puts(text);
        JS_FreeCString(context, text);
        JS_FreeValue(context, result);
        JS_FreeContext(context);
        JS_FreeRuntime(runtime);
    }
}
