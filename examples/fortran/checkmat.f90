! The part of checkmat.h that main.f90 uses. The rest binds in the same way: a handle or an address is a
! type(c_ptr) by value, and a struct is a bind(c) type with the same members. An absent optional argument is NULL.
module checkmat
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: checkmat_success = 0
  integer(c_int32_t), parameter :: checkmat_backend_cpu = 1, checkmat_backend_cuda = 2
  integer(c_int32_t), parameter :: checkmat_f64 = 101, checkmat_i32 = 113
  integer(c_int32_t), parameter :: checkmat_memory_host = 1
  integer(c_int32_t), parameter :: checkmat_op_n = 0, checkmat_op_t = 1
  integer(c_int32_t), parameter :: checkmat_preconditioner_amg = 4

  type, bind(c) :: checkmat_context_info
    integer(c_size_t) :: size
    type(c_ptr) :: name, description, uuid
    integer(c_int64_t) :: faults_injected
  end type

  type, bind(c) :: checkmat_report
    integer(c_size_t) :: size
    integer(c_int32_t) :: usable, status
    integer(c_int64_t) :: faults_detected, suspicions_cleared
  end type

  type, bind(c) :: checkmat_solve_report
    integer(c_size_t) :: size
    integer(c_int32_t) :: usable, status
    integer(c_int64_t) :: faults_detected, suspicions_cleared
    integer(c_int32_t) :: outcome, reserved
    integer(c_int64_t) :: iterations, repeated_iterations, resumed_from
    real(c_double) :: residual_norm, relative_residual, backward_error
    type(c_ptr) :: message, warnings, history
    integer(c_int64_t) :: history_length
  end type

  type, bind(c) :: checkmat_csr
    integer(c_size_t) :: size
    integer(c_int64_t) :: rows, cols, entries
    type(c_ptr) :: offsets, columns, values
    integer(c_int32_t) :: offset_type, value_type, memory, index_base
  end type

  type, bind(c) :: checkmat_pcg_options
    integer(c_size_t) :: size
    real(c_double) :: rtol, atol
    integer(c_int64_t) :: max_iterations
    integer(c_int32_t) :: check_interval, record_history
    type(c_funptr) :: on_progress
    type(c_ptr) :: progress_data, checkpoint_folder, checkpoint_identity
    integer(c_int64_t) :: checkpoint_every
    integer(c_int32_t) :: checkpoint_keep, reserved
  end type

  interface
    type(c_ptr) function checkmat_last_error() bind(c)
      import
    end function

    type(c_ptr) function checkmat_status_name(status) bind(c)
      import
      integer(c_int32_t), value :: status
    end function

    integer(c_int32_t) function checkmat_cuda_device_count() bind(c)
      import
    end function

    integer(c_int32_t) function checkmat_context_create(backend, options, context) bind(c)
      import
      integer(c_int32_t), value :: backend
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int32_t) function checkmat_context_get_info(context, info) bind(c)
      import
      type(c_ptr), value :: context
      type(checkmat_context_info), intent(inout) :: info
    end function

    integer(c_int32_t) function checkmat_allocate(context, bytes, address) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: address
    end function

    integer(c_int32_t) function checkmat_upload(context, to, from, bytes) bind(c)
      import
      type(c_ptr), value :: context, to
      type(*), intent(in) :: from(*)
      integer(c_size_t), value :: bytes
    end function

    integer(c_int32_t) function checkmat_download(context, to, from, bytes) bind(c)
      import
      type(c_ptr), value :: context, from
      type(*), intent(inout) :: to(*)
      integer(c_size_t), value :: bytes
    end function

    integer(c_int32_t) function checkmat_dgemm(context, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
                                               c, ldc, report) bind(c)
      import
      type(c_ptr), value :: context, a, b, c
      integer(c_int32_t), value :: transa, transb
      integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
      real(c_double), value :: alpha, beta
      type(checkmat_report), intent(inout) :: report
    end function

    integer(c_int32_t) function checkmat_sparse_create(context, matrix, options, sparse) bind(c)
      import
      type(c_ptr), value :: context, options
      type(checkmat_csr), intent(in) :: matrix
      type(c_ptr), intent(out) :: sparse
    end function

    integer(c_int32_t) function checkmat_spmv(sparse, alpha, x, beta, y, report) bind(c)
      import
      type(c_ptr), value :: sparse, x, y
      real(c_double), value :: alpha, beta
      type(checkmat_report), intent(inout) :: report
    end function

    integer(c_int32_t) function checkmat_preconditioner_create(sparse, kind, options, preconditioner) bind(c)
      import
      type(c_ptr), value :: sparse, options
      integer(c_int32_t), value :: kind
      type(c_ptr), intent(out) :: preconditioner
    end function

    integer(c_int32_t) function checkmat_pcg_options_init(options, size) bind(c)
      import
      type(checkmat_pcg_options), intent(out) :: options
      integer(c_size_t), value :: size
    end function

    integer(c_int32_t) function checkmat_pcg_create(sparse, preconditioner, options, pcg) bind(c)
      import
      type(c_ptr), value :: sparse, preconditioner
      type(checkmat_pcg_options), intent(in), optional :: options
      type(c_ptr), intent(out) :: pcg
    end function

    integer(c_int32_t) function checkmat_pcg_solve(pcg, b, x, report) bind(c)
      import
      type(c_ptr), value :: pcg, b, x
      type(checkmat_solve_report), intent(inout) :: report
    end function
  end interface

  abstract interface
    integer(c_int32_t) function checkmat_destructor(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
  end interface

  procedure(checkmat_destructor), bind(c) :: checkmat_context_destroy, checkmat_sparse_destroy
  procedure(checkmat_destructor), bind(c) :: checkmat_preconditioner_destroy, checkmat_pcg_destroy

contains

  ! One of the library's texts as a Fortran string; empty for NULL, which an error leaves in a report.
  function checkmat_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface

    if (.not. c_associated(address)) then
      text = ''
      return
    end if
    call c_f_pointer(address, letters, [strlen(address)])
    allocate(character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

end module
