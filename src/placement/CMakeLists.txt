berth_layer(placement
  SOURCES
    catalog.cpp clearing.cpp explain.cpp index.cpp ledger.cpp node_placer.cpp node_state.cpp
    policy.cpp ranking.cpp roster.cpp seating.cpp tenancy.cpp
    policies/berth.cpp policies/best_fit.cpp policies/binpack.cpp policies/dot_product.cpp
    policies/fgd.cpp policies/gpu_clustering.cpp policies/gpu_packing.cpp policies/random.cpp
    policies/spread.cpp
    policies/gpuallocator.cpp policies/hami.cpp policies/link_scores.cpp
    pricing/blocks.cpp pricing/crumbs.cpp pricing/forecast.cpp pricing/holes.cpp
    pricing/price_list.cpp pricing/rings.cpp pricing/scarcity.cpp
    rules/choice.cpp rules/picky_clearing.cpp rules/picky_placing.cpp rules/picky_seating.cpp
    rules/refusal.cpp rules/rulebook.cpp rules/terms.cpp
    tiers/domain_clearing.cpp tiers/domain_seating.cpp tiers/explain_domains.cpp tiers/filling.cpp
    tiers/gang.cpp tiers/growth.cpp tiers/ranks.cpp tiers/used_first.cpp tiers/vacancies.cpp
    devices/bounds.cpp devices/inventory.cpp devices/matching.cpp devices/outfitting.cpp
  PUBLIC berth::topology absl::flat_hash_map absl::function_ref absl::inlined_vector
    absl::node_hash_map
  PRIVATE absl::btree absl::flat_hash_set fmt::fmt)
