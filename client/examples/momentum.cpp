// C++: applies the momentum operator -i d/dx to a Bloch wave in a sheared cell, and compares with its wave vector.
#include <gridd/ops.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <memory>
#include <vector>

int main() {
    constexpr size_t n = 24;
    constexpr double cell[3][3] = {{5, 0, 0}, {2, 6, 0}, {1, 1, 7}}, kpoint = 0.25;
    const double two_pi = 2 * std::acos(-1.0);

    std::vector<std::complex<double>> wave(n * n * n), result(wave.size());
    for (size_t plane = 0; plane < n; plane++)
        for (size_t point = 0; point < n * n; point++)
            wave[plane * n * n + point] = std::polar(1.0, two_pi * kpoint * static_cast<double>(plane) / n);

    const std::unique_ptr<gridd, decltype(&gridd_close)> connection(gridd_connect(nullptr), gridd_close);
    gridd *g = connection.get();
    gridd_gradient_options options = gridd_gradient_defaults();
    options.alpha = {0, -1};
    options.kpoint[0] = kpoint;
    const gridd_array psi = gridd_put(g, wave.data(), GRIDD_C128, GRIDD_SHAPE(n, n, n));
    const gridd_array p_psi = gridd_gradient(g, psi, cell, 0, &options);
    if (gridd_get(g, p_psi, result.data(), result.size() * sizeof result[0]) != GRIDD_OK) {
        std::fprintf(stderr, "%s\n", gridd_message(g));
        return 1;
    }

    const double momentum = (result.back() / wave.back()).real(), exact = two_pi * kpoint / cell[0][0];
    std::printf("on %s: p_x = %.9f, exactly %.9f\n", gridd_device(g), momentum, exact);
    return std::abs(momentum - exact) < 1e-8 ? 0 : 1;
}
