#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/checkpoint/store.hpp>

#include "fixture.hpp"
#include "support/scratch.hpp"

namespace checkmat::test::c {

CHECKMAT_C_TEST(stores, "a store brings back its regions, and tells its troubles apart") {
  Place place{backend};
  const Scratch scratch;
  const std::string folder = scratch.path("state");
  std::int32_t unsound = 0;
  auto options = defaults(checkmat_store_options_init);
  options.identity = "a problem";
  options.veto = [](void* flag) { return *static_cast<std::int32_t*>(flag); };
  options.veto_data = &unsound;
  Store store, second;
  ok(checkmat_store_create(place, folder.c_str(), &options, store.anew()));
  CHECK(checkmat_store_create(place, folder.c_str(), &options, second.anew()) ==
        CHECKMAT_ERROR_CHECKPOINT_BUSY);

  auto* field = place.put<double>({1, 2, 3});
  std::int64_t mesh = 7, spare = 8;
  const auto set_field = [&](double first) { ok(checkmat_upload(place, field, &first, sizeof(first))); };
  ok(checkmat_store_add(store, "field", field, 3, CHECKMAT_F64, CHECKMAT_MEMORY_CONTEXT,
                        CHECKMAT_REGION_CHANGING));
  ok(checkmat_store_add(store, "mesh", &mesh, 1, CHECKMAT_I64, CHECKMAT_MEMORY_HOST,
                        CHECKMAT_REGION_CONSTANT));
  ok(checkmat_store_add(store, "spare", &spare, 1, CHECKMAT_I64, CHECKMAT_MEMORY_HOST, CHECKMAT_REGION_DEAD));
  refused(checkmat_store_add(store, nullptr, &spare, 1, CHECKMAT_I64, 1, 0), "name");
  refused(checkmat_store_add(store, "x", nullptr, 1, CHECKMAT_I64, 1, 0), "address");
  refused(checkmat_store_add(store, "x", &spare, -1, CHECKMAT_I64, 1, 0), "count");
  refused(checkmat_store_add(store, "x", &spare, 1, 8, 1, 0), "type");
  refused(checkmat_store_add(store, "x", &spare, 1, CHECKMAT_I64, 1, 3), "role");

  auto found = sized<checkmat_restore_report>();
  auto saved = sized<checkmat_save_report>();
  ok(checkmat_store_restore(store, &found));
  CHECK(found.restored == 0);
  ok(checkmat_store_save(store, 10, &saved));
  const std::string older = saved.file;
  std::int32_t started = 0;
  set_field(4);
  ok(checkmat_store_save_async(store, 20, &started));
  set_field(5);
  CHECK(started == 1);
  ok(checkmat_store_wait(store, &saved));
  CHECK((saved.saved == 1 && saved.step == 20 && saved.bytes > 24));
  const std::string newer = saved.file;

  unsound = 1;
  ok(checkmat_store_save_async(store, 30, &started));
  CHECK(started == 0);
  unsound = 0;
  mesh = spare = 0;
  CHECK(checkmat_store_save(store, 30, &saved) == CHECKMAT_ERROR_CHECKPOINT_NOT_CONSTANT);

  ok(checkmat_store_restore(store, &found));
  CHECK((found.restored == 1 && found.step == 20 && found.file == newer));
  CHECK(place.get(field, 3) == std::vector<double>{4, 2, 3});
  CHECK((mesh == 7 && spare == 0));
  CHECK(std::string{found.left_out} == "spare\n");

  std::filesystem::resize_file(newer, 50);
  ok(checkmat_store_restore(store, &found));
  CHECK(found.step == 10);
  CHECK(std::string{found.skipped}.starts_with(newer));
  std::filesystem::resize_file(older, 50);
  CHECK(checkmat_store_restore(store, &found) == CHECKMAT_ERROR_CHECKPOINT_DAMAGED);
  CHECK(checkmat_store_create(place, (older + "/below").c_str(), nullptr, second.anew()) ==
        CHECKMAT_ERROR_FILE);
}

TEST_CASE("destroying a store returns the error of its last save") {
  const Place place{CHECKMAT_BACKEND_CPU};
  const Scratch scratch;
  checkmat_store* store = nullptr;
  double time = 1;
  ok(checkmat_store_create(place, scratch.path("state").c_str(), nullptr, &store));
  ok(checkmat_store_add(store, "time", &time, 1, CHECKMAT_F64, CHECKMAT_MEMORY_HOST,
                        CHECKMAT_REGION_CONSTANT));
  ok(checkmat_store_save_async(store, 1, nullptr));
  time = 2;
  ok(checkmat_store_save_async(store, 2, nullptr));
  CHECK(checkmat_store_destroy(store) == CHECKMAT_ERROR_CHECKPOINT_NOT_CONSTANT);
}

TEST_CASE("the C API restores what a C++ store saved, in every type") {
  const Scratch scratch;
  const std::string folder = scratch.path("state");
  std::vector<std::pair<checkmat_type, std::uint64_t>> regions;  // each type's element has all bits set
  {
    CheckpointStore store{Cpu{}, folder};
    std::uint64_t ones = ~std::uint64_t{0};
    const auto add = [&]<Plain T>(checkmat_type type, T) {
      store.add(std::to_string(type), HostView<T>{reinterpret_cast<T*>(&ones), 1});
      regions.emplace_back(type, ones >> (64 - 8 * sizeof(T)));
    };
    add(CHECKMAT_F64, double{}), add(CHECKMAT_F32, float{}), add(CHECKMAT_F16, Half{});
    add(CHECKMAT_BF16, BFloat16{}), add(CHECKMAT_BYTES, char{});
    add(CHECKMAT_I8, std::int8_t{}), add(CHECKMAT_I16, std::int16_t{});
    add(CHECKMAT_I32, std::int32_t{}), add(CHECKMAT_I64, std::int64_t{});
    add(CHECKMAT_U8, std::uint8_t{}), add(CHECKMAT_U16, std::uint16_t{});
    add(CHECKMAT_U32, std::uint32_t{}), add(CHECKMAT_U64, std::uint64_t{});
    REQUIRE(store.save(1).saved);
  }
  const Place place{CHECKMAT_BACKEND_CPU};
  Store store;
  ok(checkmat_store_create(place, folder.c_str(), nullptr, store.anew()));
  auto restored = regions;
  for (auto& [type, bits] : restored) {
    bits = 0;
    ok(checkmat_store_add(store, std::to_string(type).c_str(), &bits, 1, type, CHECKMAT_MEMORY_HOST, 0));
  }
  auto found = sized<checkmat_restore_report>();
  ok(checkmat_store_restore(store, &found));
  CHECK(restored == regions);
}

}  // namespace checkmat::test::c
