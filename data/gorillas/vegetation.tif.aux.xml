<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>Disturbed</Category>
      <Category>Colonising</Category>
      <Category>Grassland</Category>
      <Category>Primary</Category>
      <Category>Secondary</Category>
      <Category>Transition</Category>
    </CategoryNames>
  </PAMRasterBand>
</PAMDataset>