! A whole run of a Kalman filter for a diagonal R, with gaps and the log-likelihood.
!
!     gfortran -O2 -o kalman_run kalman_run.f90
!     riccati-verify conform --command ./kalman_run --kind kalman-run --diagonal-r
program kalman_run
  use iso_fortran_env, only: real64, output_unit
  use ieee_arithmetic, only: ieee_is_nan
  implicit none
  integer :: steps, d, k, status

  do
    read (*, *, iostat=status) steps, d, k
    if (status /= 0) exit
    call answer()
  end do

contains

  subroutine answer()
    real(real64) :: m(d), P(d, d), A(d, d, steps - 1), Q(d, d, steps - 1), H(k, d, steps), R(k, k, steps), y(k, steps)
    real(real64) :: means(d, steps), covariances(d, d, steps), likelihood, Ph(d), s, innovation
    integer :: t, i

    ! Matrices come row by row. That matters only for A and H, since the others are symmetric.
    read (*, *) m
    read (*, *) P
    read (*, *) ((A(i, :, t), i=1, d), t=1, steps - 1)
    read (*, *) Q
    read (*, *) ((H(i, :, t), i=1, k), t=1, steps)
    read (*, *) R
    read (*, *) y

    likelihood = 0
    do t = 1, steps
      if (t > 1) then
        m = matmul(A(:, :, t - 1), m)
        P = matmul(matmul(A(:, :, t - 1), P), transpose(A(:, :, t - 1))) + Q(:, :, t - 1)
        P = (P + transpose(P))/2
      end if
      do i = 1, k
        if (ieee_is_nan(y(i, t))) cycle
        Ph = matmul(P, H(i, :, t))
        s = dot_product(H(i, :, t), Ph) + R(i, i, t)
        innovation = y(i, t) - dot_product(H(i, :, t), m)
        likelihood = likelihood - (log(8*atan(1.0_real64)*s) + innovation**2/s)/2
        m = m + Ph*innovation/s
        P = P - spread(Ph, 2, d)*spread(Ph, 1, d)/s
      end do
      means(:, t) = m
      covariances(:, :, t) = P
    end do

    write (*, '(a, *(es25.16e3))') 'filtered_means ', means
    write (*, '(a, *(es25.16e3))') 'filtered_covariances ', covariances
    write (*, '(a, es25.16e3)') 'log_likelihood ', likelihood
    write (*, '(a)') 'end'
    flush (output_unit)
  end subroutine
end program
