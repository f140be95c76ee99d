<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>Warmest</Category>
      <Category>Moderate</Category>
      <Category>Coolest</Category>
    </CategoryNames>
  </PAMRasterBand>
</PAMDataset>