extern void* stream;
extern int m, n, k, lda, ldb, ldc;
extern double *a, *b, *c;

extern checkmat_governor* governor;
extern const char* uuid;
extern double watts;
void apply(int64_t state, double duty);
