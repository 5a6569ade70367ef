cm::mpi::CsrRows<double> assemble_my_rows();
extern cm::Cuda context;
extern cm::Buffer<double, cm::Device> b, x;
