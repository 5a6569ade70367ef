bool work_is_left();
void do_one_product();

extern std::vector<cm::PowerDevice> devices;
extern cm::Observations observations;

extern cm::Nvml nvml;
extern std::string uuid;
