struct parts { long m0; long m1; } ir_negates(void);

struct parts c_makes(void) { return (struct parts){1, 2}; }

int main(void) {
    struct parts parts = ir_negates();
    return parts.m0 != -1 || parts.m1 != -2;
}
