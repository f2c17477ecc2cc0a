! Applies H = -1/2 Laplacian + V to plane waves in a constant potential. Each is an eigenfunction, so its energy is
! known: |k|^2 / 2 + V.
program hamiltonian
    use, intrinsic :: iso_fortran_env, only: dp => real64
    use gridd
    implicit none

    integer, parameter :: nx = 32, ny = 24, nz = 20, bands = 3
    real(dp), parameter :: sides(3) = [10, 8, 6], depth = -0.75_dp ! bohr, hartree
    real(dp), parameter :: two_pi = 8*atan(1.0_dp)
    complex(dp), allocatable :: waves(:, :, :, :), h_waves(:, :, :, :)
    real(dp), allocatable :: potential(:, :, :)
    real(dp) :: lattice(3, 3), energy, exact
    type(gridd_connection) :: g
    integer :: x, y, z, band

    allocate (waves(nx, ny, nz, bands), h_waves(nx, ny, nz, bands))
    allocate (potential(nx, ny, nz), source=depth)
    do concurrent(x=1:nx, y=1:ny, z=1:nz, band=1:bands)
        waves(x, y, z, band) = exp(cmplx(0, two_pi*(real((band - 1)*x, dp)/nx + real(y, dp)/ny - real(z, dp)/nz), dp))
    end do
    lattice = 0
    do x = 1, 3
        lattice(x, x) = sides(x)
    end do

    ! Without stat=, a failure stops the program with its message.
    call gridd_connect(g)
    if (gridd_fallback_reason(g) /= "") print "(2a)", "no GPU: ", gridd_fallback_reason(g)
    ! gridd counts a grid's axes from its last dimension, so the lattice vectors go in reversed.
    call gridd_laplace(g, waves, lattice(:, 3:1:-1), h_waves, alpha=-0.5_dp, radius=6, &
                       potential=gridd_put(g, potential))
    print "(2a)", "on ", gridd_device(g)
    call gridd_close(g)

    do band = 1, bands
        energy = real(h_waves(1, 2, 3, band)/waves(1, 2, 3, band), dp)
        exact = sum((two_pi*[band - 1, 1, -1]/sides)**2)/2 + depth
        print "(a, i0, a, f12.9, a, f12.9)", "band ", band, ": ", energy, " hartree, exactly ", exact
        if (abs(energy - exact) > 1e-8_dp) error stop "the energy is wrong"
    end do
end program
