extern double alpha, beta;
extern cm::HostMatrixView<const double> a, b;
extern cm::HostMatrixView<double> c;
