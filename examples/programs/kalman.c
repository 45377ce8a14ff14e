/* A Kalman update for a diagonal R, one observation at a time, in Joseph's form.
 *
 *     gcc -O2 -o kalman kalman.c
 *     riccati-verify conform --command ./kalman --kind kalman --diagonal-r
 */
#include <stdio.h>
#include <stdlib.h>

static void update(int d, double m[d], double P[d][d], const double h[d], double r, double y) {
    double Ph[d], K[d], s = r;
    for (int i = 0; i < d; i++) {
        Ph[i] = 0;
        for (int j = 0; j < d; j++) Ph[i] += P[i][j] * h[j];
        s += h[i] * Ph[i];
        y -= h[i] * m[i];
    }
    for (int i = 0; i < d; i++) m[i] += (K[i] = Ph[i] / s) * y;
    for (int i = 0; i < d; i++) { /* (I - K h) P, then times (I - K h)', plus K r K' */
        double along = 0;
        for (int j = 0; j < d; j++) along += (P[i][j] -= K[i] * Ph[j]) * h[j];
        for (int j = 0; j < d; j++) P[i][j] += (K[i] * r - along) * K[j];
    }
    for (int i = 0; i < d; i++)
        for (int j = 0; j < i; j++) P[i][j] = P[j][i] = (P[i][j] + P[j][i]) / 2;
}

static double *take(int count) {
    double *x = malloc(count * sizeof *x);
    for (int i = 0; i < count; i++)
        if (!x || scanf("%lf", x + i) != 1) exit(1);
    return x;
}

static void give(const char *name, int count, const double *x) {
    printf("%s", name);
    for (int i = 0; i < count; i++) printf(" %.17g", x[i]);
    printf("\n");
}

int main(void) {
    int d, k;
    while (scanf("%d %d", &d, &k) == 2) {
        double *m = take(d), *P = take(d * d), *H = take(k * d), *R = take(k * k), *y = take(k);
        for (int j = 0; j < k; j++) update(d, m, (double (*)[d])P, H + j * d, R[j * k + j], y[j]);
        give("m", d, m);
        give("P", d * d, P);
        printf("end\n");
        fflush(stdout);
        free(m), free(P), free(H), free(R), free(y);
    }
}
