struct parts { double m0; int m1; } ir_negates(void);

struct parts c_makes(void) { return (struct parts){1.5, 2}; }

int main(void) {
    struct parts parts = ir_negates();
    return parts.m0 != -1.5 || parts.m1 != -2;
}
