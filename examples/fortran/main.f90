! A checked dense product, and a Poisson problem solved by PCG with multigrid, on the GPU if there is one.
program poisson
  use checkmat
  implicit none

  type(c_ptr) :: context
  type(checkmat_context_info) :: info

  call must(checkmat_context_create(merge(checkmat_backend_cuda, checkmat_backend_cpu, &
                                          checkmat_cuda_device_count() > 0), c_null_ptr, context))
  info%size = c_sizeof(info)
  call must(checkmat_context_get_info(context, info))
  print '(2a)', 'device: ', checkmat_text(info%name)

  call multiply()
  call solve()
  call must(checkmat_context_destroy(context))  ! frees what copy_in() allocated

contains

  ! A fault that was not repaired is an error too, and so is a solve that did not converge.
  subroutine must(error)
    integer(c_int32_t), intent(in) :: error
    if (error /= checkmat_success) error stop 'checkmat: ' // checkmat_text(checkmat_last_error())
  end subroutine

  ! On the CPU c_loc(values) would serve as well, and on a GPU an address from OpenACC or CUDA Fortran.
  type(c_ptr) function copy_in(values, bytes)
    real(c_double), intent(in) :: values(*)
    integer(c_size_t), intent(in) :: bytes
    call must(checkmat_allocate(context, bytes, copy_in))
    call must(checkmat_upload(context, copy_in, values, bytes))
  end function

  ! C = A transpose(B)
  subroutine multiply()
    integer(c_int64_t), parameter :: m = 90, n = 70, k = 50
    real(c_double) :: a(m, k), b(n, k), c(m, n)
    type(c_ptr) :: a_there, b_there, c_there
    type(checkmat_report) :: report

    call random_number(a)
    call random_number(b)
    a_there = copy_in(a, c_sizeof(a))
    b_there = copy_in(b, c_sizeof(b))
    call must(checkmat_allocate(context, c_sizeof(c), c_there))
    report%size = c_sizeof(report)
    call must(checkmat_dgemm(context, checkmat_op_n, checkmat_op_t, m, n, k, 1.0_c_double, a_there, m, &
                             b_there, n, 0.0_c_double, c_there, m, report))

    call must(checkmat_download(context, c, c_there, c_sizeof(c)))
    if (.not. all(abs(c - matmul(a, transpose(b))) < 1e-12_c_double)) error stop 'the product differs from matmul'
    print '(2a)', 'the product agrees with matmul: ', checkmat_text(checkmat_status_name(report%status))
  end subroutine

  ! The five-point Laplacian on a square, with indices from 1.
  type(c_ptr) function plan_laplacian(side) result(sparse)
    integer, intent(in) :: side
    integer(c_int32_t), target :: offsets(side**2 + 1), columns(5 * side**2)
    real(c_double), target :: values(5 * side**2)
    integer, parameter :: di(5) = [0, -1, 0, 1, 0], dj(5) = [-1, 0, 0, 0, 1]
    type(checkmat_csr) :: matrix
    integer :: i, j, arm, entries

    entries = 0
    offsets(1) = 1
    do j = 1, side
      do i = 1, side
        do arm = 1, 5
          if (min(i + di(arm), j + dj(arm)) < 1 .or. max(i + di(arm), j + dj(arm)) > side) cycle
          entries = entries + 1
          columns(entries) = i + di(arm) + (j + dj(arm) - 1) * side
          values(entries) = merge(4, -1, arm == 3)
        end do
        offsets(i + (j - 1) * side + 1) = entries + 1
      end do
    end do
    matrix = checkmat_csr(c_sizeof(matrix), side**2, side**2, entries, c_loc(offsets), c_loc(columns), &
                          c_loc(values), checkmat_i32, checkmat_f64, checkmat_memory_host, index_base=1)
    call must(checkmat_sparse_create(context, matrix, c_null_ptr, sparse))
  end function

  ! A x = b, for the b that makes x all ones
  subroutine solve()
    integer, parameter :: side = 64
    real(c_double) :: x(side**2)
    type(c_ptr) :: sparse, multigrid, pcg, b_there, x_there
    type(checkmat_pcg_options) :: options
    type(checkmat_report) :: multiplied
    type(checkmat_solve_report) :: report

    sparse = plan_laplacian(side)
    x = 1
    x_there = copy_in(x, c_sizeof(x))
    call must(checkmat_allocate(context, c_sizeof(x), b_there))
    multiplied%size = c_sizeof(multiplied)
    call must(checkmat_spmv(sparse, 1.0_c_double, x_there, 0.0_c_double, b_there, multiplied))

    call must(checkmat_preconditioner_create(sparse, checkmat_preconditioner_amg, c_null_ptr, multigrid))
    call must(checkmat_pcg_options_init(options, c_sizeof(options)))
    options%rtol = 1e-12_c_double
    call must(checkmat_pcg_create(sparse, multigrid, options, pcg))
    x = 0
    call must(checkmat_upload(context, x_there, x, c_sizeof(x)))
    report%size = c_sizeof(report)
    call must(checkmat_pcg_solve(pcg, b_there, x_there, report))

    call must(checkmat_download(context, x, x_there, c_sizeof(x)))
    if (.not. all(abs(x - 1) < 1e-9_c_double)) error stop 'the solution is not all ones'
    print '(a, i0, a, es8.2, 2a)', 'converged in ', report%iterations, ' iterations to ', &
      report%relative_residual, ': ', checkmat_text(checkmat_status_name(report%status))
    call must(checkmat_pcg_destroy(pcg))
    call must(checkmat_preconditioner_destroy(multigrid))
    call must(checkmat_sparse_destroy(sparse))
  end subroutine

end program
