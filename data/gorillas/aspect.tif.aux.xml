<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>N</Category>
      <Category>NE</Category>
      <Category>E</Category>
      <Category>SE</Category>
      <Category>S</Category>
      <Category>SW</Category>
      <Category>W</Category>
      <Category>NW</Category>
    </CategoryNames>
  </PAMRasterBand>
</PAMDataset>