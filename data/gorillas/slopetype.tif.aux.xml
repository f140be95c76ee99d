<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>Valley</Category>
      <Category>Toe</Category>
      <Category>Flat</Category>
      <Category>Midslope</Category>
      <Category>Upper</Category>
      <Category>Ridge</Category>
    </CategoryNames>
  </PAMRasterBand>
</PAMDataset>