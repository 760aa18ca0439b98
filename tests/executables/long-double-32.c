long double ir_subtracts(int unused, long double x, long double y), ir_calls_c(long double x);
long long ir_pairs(int low, int high);

long double c_halves(long double x) { return x / 2; }
double c_double(void) { return 1; }

int main(void) {
    if (ir_subtracts(0, 1 + 0x1p-63L, 1) != 0x1p-63L) return 1;
    if (ir_calls_c(3) != 1.5L) return 2;
    return ir_pairs(1, 2) != 0x200000001;
}
