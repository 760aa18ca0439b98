struct parts { float m0; float m1; float m2; float m3; } ir_negates(void);

struct parts c_makes(void) { return (struct parts){1, 2, 3, 4}; }

int main(void) {
    struct parts parts = ir_negates();
    return parts.m0 != -1 || parts.m1 != -2 || parts.m2 != -3 || parts.m3 != -4;
}
